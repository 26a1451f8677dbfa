// Text, tokens, tasks and tokenizers.
#include <algorithm>
#include <map>

#include "proptests/fuzz/targets.hpp"
#include "reference/text/documents.hpp"
#include "reference/text/tasks.hpp"
#include "reference/text/tokenizer.hpp"
#include "reference/text/unicode.hpp"

namespace scissorhands::fuzz {
namespace {

constexpr Index kVocabulary = 50'000;

void require_valid(std::string_view text) {
  require(accepts([&] { require_utf8(text, "text"); }), "text that was read is UTF-8");
}

}  // namespace

/// One file as text, raw text, documents and token ids. True if it is text.
bool text(const Input& input) {
  const Path path = input.save("text.txt", input.bytes);
  TextStream stream;
  require_valid(stream.push(input.part(0)));
  require_valid(stream.push(input.part(1)));
  accepts(
      [&] { require(read_text(path, TextMode::kRaw) == input.bytes, "raw text is unchanged"); });
  for (const Path& file : {path, input.save("text.jsonl", input.bytes)}) {
    for (const TextMode mode : {TextMode::kClean, TextMode::kRaw}) {
      accepts([&] { std::ranges::for_each(read_documents(file, mode), require_valid); });
    }
  }
  accepts([&] {
    for (const Document& ids : read_token_documents(path, kVocabulary)) {
      for (const Token id : ids) require(id >= 0 && id < kVocabulary, "an id is in the vocabulary");
    }
  });
  return accepts([&] {
    const std::string clean = read_text(path);
    require_valid(clean);
    require(clean.find('\r') == std::string::npos, "lines end in a line feed");
  });
}

/// The questions and, if there are any, their labels. True if they are those of some task.
bool tasks(const Input& input) {
  const Path path = input.save("questions.jsonl", input.part(0));
  std::optional<Path> labels;
  if (!input.part(1).empty()) labels = input.save("labels", input.part(1));
  bool accepted = false;
  for (std::size_t task = 0; task < kTaskNames.size(); ++task) {
    accepted |= accepts([&] {
      for (const Question& question : read_questions(static_cast<Task>(task), path, labels)) {
        require(question.gold >= 0 && question.gold < std::ssize(question.choices),
                "the answer is one of the choices");
        require_valid(as_example(question));
      }
    });
  }
  return accepted;
}

/// A text to encode, then each of a tokenizer's files.
bool tokenizer(const Input& input) {
  const std::map<std::string, std::size_t> parts{
      {"tokenizer.json", 1},    {"tokenizer_config.json", 2}, {"vocab.json", 3},
      {"merges.txt", 4},        {"config.json", 5},           {"special_tokens_map.json", 6},
      {"added_tokens.json", 7}, {"tokenizer.model", 8}};
  const ModelFiles files("model", [&](const std::string& file) -> std::optional<Path> {
    const std::string_view contents = input.part(parts.at(file));
    return contents.empty() ? std::nullopt : std::optional(input.save(file, contents));
  });
  return accepts([&] {
    const Tokenizer loaded = load_tokenizer(files);
    const std::vector<Token> ids = loaded.encode_document(input.part(0));
    require(std::ranges::all_of(ids, [](Token id) { return id >= 0; }), "no id is negative");
    loaded.decode_from_start(ids);
  });
}

}  // namespace scissorhands::fuzz
