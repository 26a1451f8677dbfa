// BPE tokenizers, byte-level or in the style of SentencePiece, with the ids of Hugging Face's.
#pragma once

#include <span>
#include <unordered_map>

#include "reference/checkpoint/model_files.hpp"
#include "reference/text/added_tokens.hpp"
#include "reference/text/bpe.hpp"
#include "reference/text/stages.hpp"

namespace scissorhands {

/// The parts of a tokenizer, in the order in which they act.
struct TokenizerParts {
  std::vector<AddedToken> added;
  TextRewrite normalize;
  WordSplitter split;
  Bpe bpe;
  std::vector<Token> leading;  ///< what the model expects before a document: its BOS, or nothing
  TokenDecoder decoder;
};

class Tokenizer {
 public:
  explicit Tokenizer(TokenizerParts parts);

  /// Adds no special token, but finds those that the text spells. `text` must be valid UTF-8.
  std::vector<Token> encode(std::string_view text) const;
  /// With one leading BOS, if the tokenizer adds one.
  std::vector<Token> encode_document(std::string_view text) const;
  /// The bytes of tokens that continue a text, so a word keeps the space before it. They may
  /// begin or end inside a character.
  std::string decode(std::span<const Token> ids) const;
  /// The bytes of tokens that begin a text, without the space that encoding put before it.
  std::string decode_from_start(std::span<const Token> ids) const;

 private:
  void encode_normalized(std::string_view text, bool begins_text, std::vector<Token>& ids) const;
  std::string bytes_of(Token id, bool is_first) const;

  TokenizerParts parts_;
  AddedTokenFinder in_raw_text_, in_normalized_text_;
  std::unordered_map<Token, std::string> added_contents_;
};

/// From tokenizer.json, or else vocab.json with merges.txt, and the files beside them that
/// transformers reads. Any other kind of tokenizer is refused by name.
Tokenizer load_tokenizer(const ModelFiles& files);

}  // namespace scissorhands
