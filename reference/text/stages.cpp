#include "reference/text/stages.hpp"

#include <array>
#include <charconv>
#include <optional>

#include "reference/base/errors.hpp"
#include "reference/text/byte_level.hpp"
#include "reference/text/newer_characters.hpp"
#include "reference/text/pattern.hpp"
#include "reference/text/unicode.hpp"

namespace scissorhands {
namespace {

constexpr std::size_t kMostStages = 64;
// Replacements in a row could make a text grow without bound.
constexpr std::size_t kLongestReplacement = 32;

// The split pattern that is part of the definition of ByteLevel.
constexpr const char* kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

constexpr std::array<std::string_view, 5> kDelimiterNames{
    "Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"};

/// When Metaspace puts its mark before a word that lacks one.
enum class Prepend { kAlways, kFirst, kNever };
constexpr std::array<std::string_view, 3> kPrependNames{"always", "first", "never"};

/// The stages of one part of the pipeline, which is null, one stage, or a Sequence of parts.
std::vector<JsonValue> stages_of(const JsonValue& part, const char* list) {
  if (!part) return {};
  if (part["type"].string() != "Sequence") return {part};
  std::vector<JsonValue> stages;
  for (const JsonValue& element : part[list].elements()) {
    for (const JsonValue& stage : stages_of(element, list)) stages.push_back(stage);
    if (stages.size() > kMostStages)
      part[list].refuse(fmt::format("has more than {} stages", kMostStages));
  }
  return stages;
}

Pattern read_pattern(const JsonValue& pattern) {
  if (!pattern["String"]) return {pattern["Regex"].string(), pattern.where()};
  return {pattern["String"].string(), pattern.where(), Pattern::Syntax::kLiteral};
}

std::string read_replacement(const JsonValue& value) {
  if (value.string().size() > kLongestReplacement)
    value.refuse(fmt::format("has more than {} bytes", kLongestReplacement));
  return value.string();
}

std::string read_one_character(const JsonValue& value) {
  if (code_points(value.string()).size() != 1) value.refuse("must be one character");
  return value.string();
}

Prepend read_prepend_scheme(const JsonValue& metaspace) {
  const JsonValue scheme = metaspace["prepend_scheme"];
  const char* older = metaspace["add_prefix_space"].boolean_or(true) ? "always" : "never";
  return parse_enum<Prepend>(scheme.string_or(older), scheme.where(), kPrependNames);
}

TextRewrite read_rewrite(const JsonValue& stage) {
  const std::string& type = stage["type"].string();
  if (type == "NFC") return to_nfc;
  if (type == "Prepend") {
    return [mark = read_replacement(stage["prepend"])](std::string_view text) {
      return text.empty() ? std::string() : mark + std::string(text);
    };
  }
  if (type != "Replace") refuse_tokenizer_setting(stage["type"]);
  return [pattern = read_pattern(stage["pattern"]), content = read_replacement(stage["content"])](
             std::string_view text) { return pattern.replace(text, content); };
}

TextRewrite in_turn(std::vector<TextRewrite> rewrites, const JsonValue& part) {
  return [rewrites = std::move(rewrites), where = part.where()](std::string_view original) {
    std::string text(original);
    for (const TextRewrite& rewrite : rewrites) {
      text = rewrite(text);
      if (text.size() > kLongestReplacement * (original.size() + kMostStages)) {
        throw InputError("{}: makes a text more than {} times as long", where, kLongestReplacement);
      }
    }
    return text;
  };
}

void keep_whole(Word word, const WordSink& sink) { sink(word); }

WordSplitter split_at(const Pattern& pattern, Delimiter delimiter, bool invert = false) {
  return [=](Word word, const WordSink& sink) {
    for (const std::string_view piece : pattern.split(word.text, delimiter, invert)) {
      sink({piece, word.begins_text && piece.data() == word.text.data()});
    }
  };
}

WordSplitter read_metaspace(const JsonValue& stage) {
  const std::string mark = read_one_character(stage["replacement"]);
  const Prepend scheme = read_prepend_scheme(stage);
  const Pattern space(" ", stage.where());
  const WordSplitter split =
      stage["split"].boolean_or(true)
          ? split_at({mark, stage.where(), Pattern::Syntax::kLiteral}, Delimiter::kMergedWithNext)
          : keep_whole;
  return [=](Word word, const WordSink& sink) {
    std::string marked = space.replace(word.text, mark);
    const bool prepends =
        scheme == Prepend::kAlways || (scheme == Prepend::kFirst && word.begins_text);
    if (prepends && !marked.starts_with(mark)) marked.insert(0, mark);
    split({marked, word.begins_text}, sink);
  };
}

WordSplitter read_byte_level(const JsonValue& stage) {
  const bool prefix_space = stage["add_prefix_space"].boolean_or(true);
  const WordSplitter split = stage["use_regex"].boolean_or(true)
                                 ? split_at({kGpt2Words, stage.where()}, Delimiter::kIsolated)
                                 : keep_whole;
  return [=](Word word, const WordSink& sink) {
    const std::string spaced =
        prefix_space && !word.text.starts_with(' ') ? ' ' + std::string(word.text) : "";
    split({spaced.empty() ? word.text : spaced},
          [&](Word piece) { sink({spelling_of_bytes(piece.text)}); });
  };
}

WordSplitter read_splitter(const JsonValue& stage, bool is_last) {
  const std::string& type = stage["type"].string();
  if (type == "Metaspace") return read_metaspace(stage);
  if (type == "ByteLevel") {
    if (!is_last) stage.refuse("ByteLevel is supported only as the last stage");
    return read_byte_level(stage);
  }
  if (type == "Digits") {
    const bool singly = stage["individual_digits"].boolean_or(false);
    return split_at({std::string(kDigitClass) + (singly ? "" : "+"), stage.where()},
                    Delimiter::kIsolated);
  }
  if (type != "Split") refuse_tokenizer_setting(stage["type"]);
  const JsonValue behavior = stage["behavior"];
  return split_at(read_pattern(stage["pattern"]),
                  parse_enum<Delimiter>(behavior.string(), behavior.where(), kDelimiterNames),
                  stage["invert"].boolean_or(false));
}

/// For the scheme "first", the library traces a word back to the text before normalisation. We
/// look at the normalised text, which is the same unless a normaliser moves the start.
void require_unmoved_start(const JsonValue& normalizer, bool is_split_before) {
  for (const JsonValue& stage : stages_of(normalizer, "normalizers")) {
    const std::string& type = stage["type"].string();
    const bool marks_spaces = type == "Replace" &&
                              stage["pattern"]["String"].string_or("") == " " &&
                              code_points(stage["content"].string()).size() == 1;
    if (type != "NFC" && !marks_spaces && (type != "Prepend" || is_split_before)) {
      stage.refuse(
          "is not supported before a Metaspace with the prepend_scheme 'first'. Give token ids "
          "with --tokens instead");
    }
  }
}

/// The byte that a token such as <0xE6> stands for, or any other token as it is.
std::string without_byte_fallback(std::string token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return token;
  unsigned char byte = 0;
  const bool is_byte = std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5];
  return is_byte ? std::string{static_cast<char>(byte)} : token;
}

}  // namespace

TextRewrite read_normalizer(const JsonValue& part) {
  std::vector<TextRewrite> rewrites;
  for (const JsonValue& stage : stages_of(part, "normalizers"))
    rewrites.push_back(read_rewrite(stage));
  return in_turn(std::move(rewrites), part);
}

WordSplitter read_pre_tokenizer(const JsonValue& part, const JsonValue& normalizer) {
  const std::vector<JsonValue> stages = stages_of(part, "pretokenizers");
  WordSplitter whole = keep_whole;
  for (const JsonValue& stage : stages) {
    if (stage["type"].string() == "Metaspace" && read_prepend_scheme(stage) == Prepend::kFirst)
      require_unmoved_start(normalizer, &stage != &stages.front());
    whole = [earlier = std::move(whole), next = read_splitter(stage, &stage == &stages.back())](
                Word word, const WordSink& sink) {
      earlier(word, [&](Word piece) { next(piece, sink); });
    };
  }
  return whole;
}

TokenDecoder read_decoder(const JsonValue& part, bool byte_level) {
  const std::vector<JsonValue> stages = stages_of(part, "decoders");
  TokenDecoder decoder;
  decoder.byte_level =
      stages.empty() ? byte_level : stages.size() == 1 && stages[0]["type"].string() == "ByteLevel";
  if (decoder.byte_level) {
    decoder.bytes = [](std::string_view token, bool /*is_first*/) {
      return bytes_of_spelling(token).value_or(std::string(token));
    };
    return decoder;
  }
  // Only in this order can a text be decoded token by token.
  auto stage = stages.begin();
  const auto next_is = [&](std::string_view type) {
    return stage != stages.end() && (*stage)["type"].string() == type;
  };
  std::vector<TextRewrite> replacements;
  while (next_is("Replace")) replacements.push_back(read_rewrite(*stage++));
  std::optional<Pattern> mark;
  bool first_drops_marks = false;
  if (next_is("Metaspace")) {
    mark.emplace(read_one_character((*stage)["replacement"]), stage->where(),
                 Pattern::Syntax::kLiteral);
    first_drops_marks = read_prepend_scheme(*stage++) != Prepend::kNever;
  }
  const bool byte_fallback = next_is("ByteFallback");
  if (byte_fallback) ++stage;
  if (next_is("Fuse")) {
    ++stage;
    if (next_is("Strip") && (*stage)["stop"].integer_or(0, 0) == 0) {
      decoder.strip = read_one_character((*stage)["content"]);
      decoder.strip_count = (*stage++)["start"].integer(0);
    }
  }
  if (stage != stages.end()) refuse_tokenizer_setting((*stage)["type"]);
  decoder.bytes = [=, replace = in_turn(std::move(replacements), part)](std::string_view token,
                                                                        bool is_first) {
    std::string text = replace(token);
    if (mark) text = mark->replace(text, is_first && first_drops_marks ? "" : " ");
    return byte_fallback ? without_byte_fallback(std::move(text)) : text;
  };
  return decoder;
}

std::vector<Token> read_leading_ids(const JsonValue& part) {
  std::vector<Token> ids;
  for (const JsonValue& stage : stages_of(part, "processors")) {
    if (stage["type"].string() == "ByteLevel") continue;
    if (stage["type"].string() != "TemplateProcessing") refuse_tokenizer_setting(stage["type"]);
    std::vector<Token> outer;
    for (const JsonValue& piece : stage["single"].elements()) {
      if (!piece["SpecialToken"]) break;
      const JsonValue token = stage["special_tokens"][piece["SpecialToken"]["id"].string()];
      for (const JsonValue& id : token["ids"].elements())
        outer.push_back(static_cast<Token>(id.integer(0)));
    }
    ids.insert(ids.begin(), outer.begin(), outer.end());
  }
  return ids;
}

bool is_byte_level(const JsonValue& pre_tokenizer) {
  const std::vector<JsonValue> stages = stages_of(pre_tokenizer, "pretokenizers");
  return !stages.empty() && stages.back()["type"].string() == "ByteLevel";
}

void refuse_tokenizer_setting(const JsonValue& setting) {
  setting.refuse(fmt::format("{} is not supported here. Give token ids with --tokens instead",
                             setting.is_string() ? quote(setting.string()) : "this setting"));
}

}  // namespace scissorhands
