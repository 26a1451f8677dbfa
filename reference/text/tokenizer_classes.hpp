// The classes of transformers 5 that take only a vocabulary, merges and a BOS from a tokenizer's
// files, and bring all other stages themselves.
#pragma once

#include <optional>

#include "reference/base/json.hpp"

namespace scissorhands {

struct TokenizerClass {
  /// In the form of tokenizer.json. Nothing if the file's own stages hold.
  std::optional<JsonValue> stages;
  /// An object with the special tokens that hold where no file names others.
  JsonValue special_tokens;
  bool drops_bos = false;              ///< it ignores the post-processor of tokenizer.json
  bool resets_special_tokens = false;  ///< it clears their flags, such as lstrip
};

/// The class that AutoTokenizer takes, given config.json, tokenizer_config.json and, if there is
/// one, tokenizer.json.
TokenizerClass choose_tokenizer_class(const JsonValue& model, const JsonValue& settings,
                                      const std::optional<JsonValue>& whole);

/// The special tokens of that class, which a chat template sees where no file names others.
JsonValue default_special_tokens(const JsonValue& model, const JsonValue& settings);

}  // namespace scissorhands
