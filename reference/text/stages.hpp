// The stages around a tokenizer's BPE, each read from its description in tokenizer.json.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "reference/base/json.hpp"

namespace scissorhands {

using TextRewrite = std::function<std::string(std::string_view)>;

/// A piece of a text on its way to the BPE.
struct Word {
  std::string_view text;
  bool begins_text = false;
};
using WordSink = std::function<void(Word)>;
/// Hands on the pieces of a word, which last only for that call.
using WordSplitter = std::function<void(Word, const WordSink&)>;

struct TokenDecoder {
  bool byte_level = false;
  /// The bytes that a token stands for, given its spelling and whether it is a text's first.
  std::function<std::string(std::string_view, bool)> bytes;
  /// Up to `strip_count` of this character are taken from the start of a whole text.
  std::string strip;
  Index strip_count = 0;
};

TextRewrite read_normalizer(const JsonValue& part);
/// `normalizer` is the part that comes before it.
WordSplitter read_pre_tokenizer(const JsonValue& part, const JsonValue& normalizer);
/// Without a decoder, `byte_level` says how tokens are spelt.
TokenDecoder read_decoder(const JsonValue& part, bool byte_level);
/// The ids that a post-processor puts before a text.
std::vector<Token> read_leading_ids(const JsonValue& part);

/// True if a pre-tokenizer ends by spelling bytes as characters.
bool is_byte_level(const JsonValue& pre_tokenizer);

[[noreturn]] void refuse_tokenizer_setting(const JsonValue& setting);

}  // namespace scissorhands
