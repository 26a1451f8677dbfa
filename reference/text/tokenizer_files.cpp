// Reads a tokenizer's files into TokenizerParts.
#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"
#include "reference/text/special_tokens.hpp"
#include "reference/text/tokenizer.hpp"
#include "reference/text/tokenizer_classes.hpp"

namespace scissorhands {
namespace {

std::optional<JsonValue> read_json_if_there(const ModelFiles& files, const std::string& name) {
  const auto path = files.find(name);
  return path ? std::optional(JsonValue::read(*path)) : std::nullopt;
}

[[noreturn]] void refuse_missing_tokenizer(const ModelFiles& files) {
  if (files.find("tokenizer.model")) {
    throw InputError(
        "{}: has its tokenizer only as SentencePiece's tokenizer.model, which is not read. Add the "
        "tokenizer.json of its base model; or write one with transformers, by "
        "LlamaTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER); or give ids with --tokens",
        files.name());
  }
  throw InputError(
      "{}: has no tokenizer.json, and no vocab.json with merges.txt. Give token ids with --tokens "
      "instead",
      files.name());
}

Bpe read_vocabulary(const JsonValue& options, const JsonValue& vocabulary) {
  if (options["dropout"].real_or(0) != 0) refuse_tokenizer_setting(options["dropout"]);
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!options[key].string_or("").empty()) refuse_tokenizer_setting(options[key]);
  }
  const JsonValue unknown = options["unk_token"];
  Bpe bpe({.whole_words_first = options["ignore_merges"].boolean_or(false),
           .byte_fallback = options["byte_fallback"].boolean_or(false),
           .unknown = unknown ? std::optional(unknown.string()) : std::nullopt,
           .fuse_unknown = options["fuse_unk"].boolean_or(false)});
  for (const auto& [spelling, id] : vocabulary.members())
    bpe.add_token(spelling, static_cast<Token>(id.integer(0)));
  return bpe;
}

bool add_merge_line(const std::string& line, Bpe& bpe) {
  const auto space = line.find(' ');
  return space != std::string::npos && bpe.add_merge(line.substr(0, space), line.substr(space + 1));
}

Bpe read_bpe(const JsonValue& options, const JsonValue& model) {
  Bpe bpe = read_vocabulary(options, model["vocab"]);
  for (const JsonValue& merge : model["merges"].elements()) {
    const auto pair = merge.is_array() ? merge.elements() : std::vector<JsonValue>{};
    const bool known = pair.size() == 2 ? bpe.add_merge(pair[0].string(), pair[1].string())
                                        : add_merge_line(merge.string(), bpe);
    if (!known) merge.refuse("merges tokens that are not in the vocabulary");
  }
  return bpe;
}

Bpe read_vocab_and_merges(const JsonValue& options, const ModelFiles& files) {
  Bpe bpe = read_vocabulary(options, JsonValue::read(files.require("vocab.json")));
  const Path merges = files.require("merges.txt");
  const std::vector<std::string> lines = split(read_text(merges), "\n");
  if (lines.empty()) throw InputError("{}: is empty; write or download it again", merges.string());
  for (const std::string& line : lines) {
    if (!line.starts_with("#version") && !add_merge_line(line, bpe)) {
      throw InputError("{}: {} is not a pair of tokens of vocab.json", merges.string(),
                       quote(line));
    }
  }
  return bpe;
}

}  // namespace

Tokenizer load_tokenizer(const ModelFiles& files) {
  const JsonValue nothing = JsonValue::parse("{}", files.name());
  const JsonValue settings = read_json_if_there(files, "tokenizer_config.json").value_or(nothing);
  const std::optional<JsonValue> whole = read_json_if_there(files, "tokenizer.json");
  if (!whole && !files.find("vocab.json")) refuse_missing_tokenizer(files);
  if (whole && (*whole)["model"]["type"].string_or("BPE") != "BPE")
    refuse_tokenizer_setting((*whole)["model"]["type"]);
  const TokenizerClass tokenizer_class = choose_tokenizer_class(
      read_json_if_there(files, "config.json").value_or(nothing), settings, whole);
  const JsonValue& stages = tokenizer_class.stages ? *tokenizer_class.stages : *whole;

  TokenizerParts parts{
      .normalize = read_normalizer(stages["normalizer"]),
      .split = read_pre_tokenizer(stages["pre_tokenizer"], stages["normalizer"]),
      .bpe = whole ? read_bpe(stages["model"], (*whole)["model"])
                   : read_vocab_and_merges(stages["model"], files),
      .decoder = read_decoder(stages["decoder"], is_byte_level(stages["pre_tokenizer"]))};
  GatheredTokens tokens = gather_added_tokens(files, settings, whole, tokenizer_class, parts.bpe);
  parts.added = std::move(tokens.added);
  // Beside a tokenizer.json, transformers 5 ignores add_bos_token.
  if (whole) {
    if (!tokenizer_class.drops_bos) parts.leading = read_leading_ids((*whole)["post_processor"]);
  } else if (settings["add_bos_token"].boolean_or(false) && tokens.bos) {
    parts.leading = {*tokens.bos};
  }
  return Tokenizer(std::move(parts));
}

}  // namespace scissorhands
