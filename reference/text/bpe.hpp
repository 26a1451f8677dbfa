// Byte-pair encoding of one word.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "reference/base/types.hpp"

namespace scissorhands {

struct BpeOptions {
  bool whole_words_first = false;  ///< a word in the vocabulary skips the merges
  bool byte_fallback = false;      ///< a character without a token becomes tokens such as <0xE6>
  std::optional<std::string> unknown;  ///< failing that it becomes this token, or else is left out
  bool fuse_unknown = false;           ///< a run of such characters becomes one token
};

/// Tokens are spelt as in the vocabulary's file.
class Bpe {
 public:
  explicit Bpe(BpeOptions options = {}) : options_(std::move(options)) {}

  void add_token(const std::string& spelling, Token id);
  /// Merges apply in the order added. False if either part or their join is not a token.
  bool add_merge(const std::string& left, const std::string& right);

  Index size() const { return std::ssize(ids_); }
  std::optional<Token> find(std::string_view spelling) const;
  /// Empty for an id that has no token.
  std::string_view spelling(Token id) const;

  /// Appends the ids of `word`, which is valid UTF-8.
  void encode(std::string_view word, std::vector<Token>& ids) const;

 private:
  struct Merge {
    Index rank;
    Token result;
  };
  const Merge* find_merge(Token left, Token right) const;
  bool append_byte_tokens(std::string_view character, std::vector<Token>& ids) const;
  std::vector<Token> character_tokens(std::string_view word) const;

  BpeOptions options_;
  std::unordered_map<std::string, Token> ids_;
  std::unordered_map<Token, std::string> spellings_;
  std::unordered_map<std::uint64_t, Merge> merges_;
  Index next_rank_ = 0;
};

}  // namespace scissorhands
