#include "reference/text/tokenizer_classes.hpp"

#include <map>

#include "reference/base/errors.hpp"
#include "reference/text/stages.hpp"

namespace scissorhands {
namespace {

// In the stages below, each {} is filled in from tokenizer_config.json.
constexpr const char* kGpt2Stages = R"({{"normalizer": {},
    "pre_tokenizer": {{"type": "ByteLevel", "add_prefix_space": {}}}}})";

constexpr const char* kQwen2Stages = R"json({{"normalizer": {{"type": "NFC"}},
    "pre_tokenizer": {{"type": "Sequence", "pretokenizers": [
      {{"type": "Split", "behavior": "Isolated", "pattern": {{"Regex": "{}"}}}},
      {{"type": "ByteLevel", "use_regex": false, "add_prefix_space": {}}}]}}}})json";
constexpr const char* kQwen2Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N})"
    R"(| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+)";

constexpr const char* kLlamaStages = R"({{"model": {{"byte_fallback": true}},
    "pre_tokenizer": {{"type": "Metaspace", "replacement": "▁", "split": false,
                       "prepend_scheme": "{}"}},
    "decoder": {{"type": "Sequence", "decoders": [{}, {{"type": "Fuse"}},
                 {{"type": "Strip", "content": " ", "start": {:d}}}]}}}})";

constexpr const char* kGemmaStages = R"({{
    "model": {{"byte_fallback": true, "fuse_unk": true, "unk_token": {}}},
    "normalizer": {{"type": "Replace", "pattern": {{"String": " "}}, "content": "▁"}},
    "decoder": {{"type": "Sequence", "decoders": [{}]}}}})";

constexpr const char* kSpacesAndBytes =
    R"({"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"})";

TokenizerClass described_as(const std::string& stages, const char* special_tokens) {
  return {JsonValue::parse(stages, "the tokenizer's class"), JsonValue::parse(special_tokens, "")};
}

TokenizerClass gpt2_class(bool prefix_space) {
  return described_as(fmt::format(kGpt2Stages, "null", prefix_space),
                      R"({"bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>",
                          "unk_token": "<|endoftext|>"})");
}

TokenizerClass gpt_neox_class(bool prefix_space) {
  TokenizerClass neox = described_as(fmt::format(kGpt2Stages, R"({"type": "NFC"})", prefix_space),
                                     R"({"bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>",
                          "unk_token": "<|endoftext|>", "pad_token": "<|padding|>"})");
  neox.drops_bos = true;
  return neox;
}

TokenizerClass qwen2_class(bool prefix_space) {
  TokenizerClass qwen = described_as(fmt::format(kQwen2Stages, kQwen2Words, prefix_space),
                                     R"({"eos_token": "<|endoftext|>", "unk_token": "<|endoftext|>",
                          "pad_token": "<|endoftext|>"})");
  qwen.resets_special_tokens = true;
  return qwen;
}

TokenizerClass llama_class(const JsonValue& settings) {
  const bool prefix_space = settings["add_prefix_space"].boolean_or(true);
  const char* scheme = settings["legacy"].boolean_or(false) ? "always" : "first";
  return described_as(
      fmt::format(kLlamaStages, prefix_space ? scheme : "never", kSpacesAndBytes, prefix_space),
      R"({"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"})");
}

TokenizerClass gemma_class(const JsonValue& settings) {
  const JsonValue unknown =
      settings["unk_token"].is_object() ? settings["unk_token"]["content"] : settings["unk_token"];
  return described_as(
      fmt::format(kGemmaStages, unknown ? unknown.dump() : R"("<unk>")", kSpacesAndBytes),
      R"({"bos_token": "<bos>", "eos_token": "<eos>", "unk_token": "<unk>", "pad_token": "<pad>",
          "mask_token": "<mask>"})");
}

bool is_mistral(const std::string& model_type) {
  return model_type == "mistral" || model_type == "ministral";
}

/// Without "Fast". It is empty for the classes that take tokenizer.json as it is.
std::string class_name(const std::string& model_type, const JsonValue& named) {
  // For these families, transformers overrules the name in the files.
  if (is_mistral(model_type) || model_type == "phi3") return "";
  if (model_type == "qwen2") return "Qwen2Tokenizer";
  if (named) {
    std::string name = named.string();
    if (name.ends_with("Fast")) name.resize(name.size() - 4);
    return name == "PreTrainedTokenizer" || name == "TokenizersBackend" ? "" : name;
  }
  static const std::map<std::string, std::string> usual{
      {"gemma2", "GemmaTokenizer"}, {"gemma3_text", "GemmaTokenizer"},
      {"gpt2", "GPT2Tokenizer"},    {"gpt_neox", "GPTNeoXTokenizer"},
      {"opt", "GPT2Tokenizer"},     {"qwen3", "Qwen2Tokenizer"}};
  return usual.contains(model_type) ? usual.at(model_type) : "";
}

/// Nothing for the name of any other class.
std::optional<TokenizerClass> byte_level_class(const std::string& name, const JsonValue& settings) {
  const bool prefix_space = settings["add_prefix_space"].boolean_or(false);
  if (name == "GPT2Tokenizer") return gpt2_class(prefix_space);
  if (name == "GPTNeoXTokenizer") return gpt_neox_class(prefix_space);
  if (name == "Qwen2Tokenizer") return qwen2_class(prefix_space);
  return std::nullopt;
}

JsonValue named_class(const JsonValue& model, const JsonValue& settings) {
  return (settings["tokenizer_class"] ? settings : model)["tokenizer_class"];
}

}  // namespace

JsonValue default_special_tokens(const JsonValue& model, const JsonValue& settings) {
  const std::string name =
      class_name(model["model_type"].string_or(""), named_class(model, settings));
  if (name == "LlamaTokenizer") return llama_class(settings).special_tokens;
  if (name == "GemmaTokenizer") return gemma_class(settings).special_tokens;
  const std::optional<TokenizerClass> other = byte_level_class(name, settings);
  return other ? other->special_tokens : JsonValue::parse("{}", "");
}

TokenizerClass choose_tokenizer_class(const JsonValue& model, const JsonValue& settings,
                                      const std::optional<JsonValue>& whole) {
  const std::string model_type = model["model_type"].string_or("");
  const JsonValue named = named_class(model, settings);
  const std::string name = class_name(model_type, named);
  if (settings["split_special_tokens"].boolean_or(false))
    refuse_tokenizer_setting(settings["split_special_tokens"]);
  if (is_mistral(model_type) && settings["fix_mistral_regex"].boolean_or(false))
    refuse_tokenizer_setting(settings["fix_mistral_regex"]);

  std::optional<TokenizerClass> chosen = byte_level_class(name, settings);
  if (!whole) {
    if (!chosen && !name.empty()) refuse_tokenizer_setting(named);
    return chosen ? *chosen : *byte_level_class("GPT2Tokenizer", settings);
  }
  const JsonValue pre_tokenizer = (*whole)["pre_tokenizer"];
  const bool byte_level = is_byte_level(pre_tokenizer);
  if (byte_level && chosen) {
    // Rules of splitting that the model was trained with stay, though transformers drops them.
    if (pre_tokenizer["type"].string() != "ByteLevel") chosen->stages.reset();
    return *chosen;
  }
  if (byte_level || name.empty()) return {std::nullopt, JsonValue::parse("{}", "")};
  if (name == "LlamaTokenizer") return llama_class(settings);
  if (name == "GemmaTokenizer") return gemma_class(settings);
  throw InputError(
      "{}: is not byte-level, and transformers would rebuild it as a {}, which is not supported "
      "for it. Give token ids with --tokens instead",
      whole->where(), quote(name));
}

}  // namespace scissorhands
