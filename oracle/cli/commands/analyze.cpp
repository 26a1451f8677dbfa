#include <algorithm>

#include "oracle/cli/commands/commands.hpp"
#include "oracle/cli/flags/cache_flags.hpp"
#include "oracle/cli/flags/input_flags.hpp"
#include "oracle/cli/flags/model_flags.hpp"
#include "oracle/paper/analysis/analysis_report.hpp"
#include "oracle/quality/perplexity.hpp"
#include "reference/base/errors.hpp"
#include "reference/text/tokenizer.hpp"
#include "reference/text/unicode.hpp"

namespace scissorhands {
namespace {

/// Ids, for input that came as ids and so needs no tokenizer.
std::vector<std::string> texts_of(const Invocation& call, const ModelFiles& files,
                                  std::span<const Token> tokens) {
  const std::optional<Tokenizer> tokenizer =
      call.has("tokens") ? std::nullopt : std::optional(load_tokenizer(files));
  TextStream stream;
  std::vector<std::string> pieces;
  for (const Token& token : tokens) {
    pieces.push_back(tokenizer ? stream.push(tokenizer->decode({&token, 1}))
                               : fmt::format("{} ", token));
  }
  return pieces;
}

Exit run(Invocation& call) {
  const CacheRequest cache = read_cache(call);
  if (!cache.own_kind) call.warn_if_given("timeout", "it is for a policy in Python");
  const Path folder = call.text("out");
  const ModelFiles files = open_model(call);
  const ModelConfig config = read_config(files.require("config.json"));
  const std::vector<Document> documents = read_input(call, files, config);
  std::vector<Window> windows =
      cut_windows(documents, {call.optional_integer("context", kShortestAnalysed)}, config);
  std::erase_if(windows,
                [](const Window& window) { return std::ssize(window.tokens) < kShortestAnalysed; });
  if (windows.empty())
    throw InputError("the input has no document of {} tokens or more", kShortestAnalysed);
  set_aside_prompts(windows, prompt_of_windows(cache));
  validate(cache, config, windows);
  make_folder(folder);

  const Analysis analysis = analyse(load_checkpoint(files), windows, cache, call.progress());
  std::vector<Section> sections =
      present(analysis, texts_of(call, files, windows.front().tokens), folder);
  const Path report = std::filesystem::absolute(folder / "analysis.html").lexically_normal();
  write_file(report, to_html("Attention in " + call.text("model"), sections, call.provenance()));
  const std::vector<double> weights = analysis.layer_weights();
  const Json listed = Json::array({weights.begin(), weights.end()});
  if (call.has("write-layer-budget"))
    write_file(call.text("write-layer-budget"), listed.text() + '\n');
  Section& summary = sections.front();
  summary.details += "Report: " + report.string() + '\n';
  summary.json.insert(summary.json.end(), {{"layer_budget", listed}, {"report", report.string()}});
  call.print(summary);
  return Exit::kDone;
}

}  // namespace

Command analyze_command() {
  return {
      .name = "analyze",
      .summary = "Measure whether importance persists in a model's attention, and see what is kept",
      .options = Options{model_option()} + input_options() + cache_options("f64", "33.3%") +
                 Options{{"write-layer-budget", "FILE",
                          "for --layer-budget: more to layers of less persistence"},
                         {"timeout", "SECONDS",
                          "after which a policy in Python counts as hung (default: 30)"},
                         out_option("the report, plots and CSV go")},
      .example = "scissorhands analyze --model openai-community/gpt2 --max-tokens 1024",
      .run = run};
}

}  // namespace scissorhands
