#include "reference/text/tokenizer.hpp"

#include <algorithm>

namespace scissorhands {

Tokenizer::Tokenizer(TokenizerParts parts) : parts_(std::move(parts)) {
  std::vector<AddedToken> raw;
  std::vector<AddedToken> normalized;
  for (AddedToken token : parts_.added) {
    if (token.normalized) token.content = parts_.normalize(token.content);
    added_contents_[token.id] = token.content;
    (token.normalized ? normalized : raw).push_back(std::move(token));
  }
  in_raw_text_ = AddedTokenFinder(std::move(raw));
  in_normalized_text_ = AddedTokenFinder(std::move(normalized));
}

std::vector<Token> Tokenizer::encode(std::string_view text) const {
  require_utf8(text, "the text");
  std::vector<Token> ids;
  for (const Segment& segment : in_raw_text_.split(text)) {
    if (segment.id) {
      ids.push_back(*segment.id);
    } else {
      encode_normalized(parts_.normalize(segment.text), segment.text.data() == text.data(), ids);
    }
  }
  return ids;
}

void Tokenizer::encode_normalized(std::string_view text, bool begins_text,
                                  std::vector<Token>& ids) const {
  for (const Segment& segment : in_normalized_text_.split(text)) {
    if (segment.id) {
      ids.push_back(*segment.id);
    } else {
      parts_.split({segment.text, begins_text && segment.text.data() == text.data()},
                   [&](Word word) { parts_.bpe.encode(word.text, ids); });
    }
  }
}

std::vector<Token> Tokenizer::encode_document(std::string_view text) const {
  std::vector<Token> ids = encode(text);
  const std::vector<Token>& leading = parts_.leading;
  if (std::ranges::mismatch(leading, ids).in1 != leading.end()) {
    ids.insert(ids.begin(), leading.begin(), leading.end());
  }
  return ids;
}

std::string Tokenizer::bytes_of(Token id, bool is_first) const {
  const auto added = added_contents_.find(id);
  if (added == added_contents_.end())
    return parts_.decoder.bytes(parts_.bpe.spelling(id), is_first);
  // An added token is not spelt in the alphabet of bytes.
  return parts_.decoder.byte_level ? added->second : parts_.decoder.bytes(added->second, is_first);
}

std::string Tokenizer::decode(std::span<const Token> ids) const {
  std::string text;
  for (const Token id : ids) text += bytes_of(id, /*is_first=*/false);
  return text;
}

std::string Tokenizer::decode_from_start(std::span<const Token> ids) const {
  if (ids.empty()) return {};
  const std::string whole = bytes_of(ids.front(), /*is_first=*/true) + decode(ids.subspan(1));
  const TokenDecoder& decoder = parts_.decoder;
  std::string_view text = whole;
  for (Index left = decoder.strip_count; left > 0 && text.starts_with(decoder.strip); --left) {
    text.remove_prefix(decoder.strip.size());
  }
  return std::string(text);
}

}  // namespace scissorhands
