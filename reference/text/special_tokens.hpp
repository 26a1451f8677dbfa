// The added and special tokens of a tokenizer, which transformers gathers from four files.
#pragma once

#include <optional>
#include <vector>

#include "reference/checkpoint/model_files.hpp"
#include "reference/text/added_tokens.hpp"
#include "reference/text/bpe.hpp"
#include "reference/text/tokenizer_classes.hpp"

namespace scissorhands {

struct GatheredTokens {
  std::vector<AddedToken> added;
  std::optional<Token> bos;  ///< the one that is named so, whether or not documents begin with it
};

/// `settings` is tokenizer_config.json, and `whole` is tokenizer.json if there is one.
GatheredTokens gather_added_tokens(const ModelFiles& files, const JsonValue& settings,
                                   const std::optional<JsonValue>& whole,
                                   const TokenizerClass& tokenizer_class, const Bpe& bpe);

}  // namespace scissorhands
