#include "oracle/cli/flags/input_flags.hpp"

#include "oracle/host/installation.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {

Options text_options() {
  return {{"text", "FILE",
           "plain text, or JSON Lines with a 'text' field (default: the built-in sample)"},
          {"raw", "", "keep the text's byte-order mark and line ends"}};
}

Options input_options() {
  return text_options() +
         Options{{"tokens", "FILE",
                  "token ids, separated by white space or commas, or JSON: arrays or 'input_ids'"},
                 {"max-tokens", "N", "read no more of the input than this"},
                 {"documents", "N", "nor more documents"},
                 {"document-tokens", "N", "nor more of any one document"},
                 {"context", "N", "tokens in a window (default: the model's, at most 2048)"}};
}

TextMode text_mode(const Invocation& call) {
  return call.has("raw") ? TextMode::kRaw : TextMode::kClean;
}

std::vector<Document> read_input(Invocation& call, const ModelFiles& files,
                                 const ModelConfig& config) {
  const bool ids = call.has("tokens");
  if (ids && call.has("text")) throw InputError("--text and --tokens: give one or the other");
  if (ids) call.warn_if_given("raw", "it is for --text");
  if (!ids) call.default_to("text", data_file("sample.txt").string());
  return read_corpus({call.text(ids ? "tokens" : "text"), ids, text_mode(call),
                      call.optional_integer("max-tokens", 2), call.optional_integer("documents", 1),
                      call.optional_integer("document-tokens", 2)},
                     files, config.vocabulary);
}

}  // namespace scissorhands
