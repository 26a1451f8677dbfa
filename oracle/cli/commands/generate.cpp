#include "reference/transformer/generate.hpp"

#include <algorithm>
#include <chrono>

#include "oracle/cli/commands/commands.hpp"
#include "oracle/cli/flags/cache_flags.hpp"
#include "oracle/cli/flags/model_flags.hpp"
#include "oracle/cli/flags/prompt_flags.hpp"
#include "oracle/cli/flags/subject_flags.hpp"
#include "oracle/cli/flags/unused_flags.hpp"
#include "oracle/contract/requests.hpp"
#include "oracle/quality/device_runs.hpp"
#include "oracle/quality/end_tokens.hpp"
#include "oracle/quality/memory_report.hpp"
#include "reference/base/errors.hpp"
#include "reference/cache/footprint.hpp"
#include "reference/cache/policy.hpp"
#include "reference/text/unicode.hpp"

namespace scissorhands {
namespace {

Sampling read_sampling(Invocation& call) {
  call.default_to("temperature", call.has("top-p") ? "1" : "0");
  call.default_to("top-p", "1");
  const Sampling sampling{call.real("temperature"), call.real("top-p"), call.seed()};
  if (sampling.temperature < 0) throw InputError("--temperature: must not be negative");
  if (sampling.top_p <= 0 || sampling.top_p > 1)
    throw InputError("--top-p: must be above 0 and at most 1");
  return sampling;
}

void warn_of_unused_options(Invocation& call, const GenerationRequest& request) {
  const bool samples = request.sampling.temperature > 0;
  warn_of_unused_seed_and_timeout(call, {&request.cache, 1}, samples);
  if (!samples) call.warn_if_given("top-p", "--temperature 0 takes the likeliest token");
  if (!request.cache.kind().has_budget())
    call.warn_if_given("prompt-tokens", "--policy full compresses nothing");
}

void continue_prompt(const Invocation& call, std::optional<Subject>& device,
                     const ModelFiles& files, const GenerationRequest& request,
                     const std::function<void(Token)>& on_token) {
  const Checkpoint model = load_checkpoint(files);
  if (device) {
    ModelSubject decoder(*device, files, model.config, read_type(call, request.cache.kv));
    generate(decoder, request, on_token);
  } else {
    generate(model, request, on_token);
  }
}

Exit run(Invocation& call) {
  const PromptSource source(call);
  GenerationRequest request{.max_tokens = call.integer("max-tokens", 1),
                            .sampling = read_sampling(call)};
  std::optional<Subject> device = open_device(call);
  const ModelFiles files = open_model(call);
  const ModelConfig config = read_config(files.require("config.json"));
  request.cache = read_cache(call);
  if (device) require_on_device(device->info().support, request.cache);
  warn_of_unused_options(call, request);
  const Index least = request.cache.recent + request.cache.sink.value_or(0);
  const Budget fifth = Budget::parse("20%", "");
  call.default_to("budget", request.cache.prompt_tokens
                                ? fifth.text()
                                : std::to_string(fifth.tokens(config.context, least)));
  set_option(request.cache, "budget", call.text("budget"), "--");
  const PromptSource::Encoded prompt = source.encode(files, config.vocabulary);
  request.prompt = prompt.ids;
  validate(request, config);
  set_prompt(request.cache, std::ssize(request.prompt), source.flag());
  if (!call.has("ignore-end")) request.end_tokens = end_tokens_of(files, config);
  const Index length = std::ssize(request.prompt) + request.max_tokens;
  const Index bytes = cache_bytes(request.cache, config, length);
  const Index full_bytes = full_cache_bytes(request.cache, config, length);

  TextStream stream;
  std::string text;
  std::vector<Json> ids;
  bool ended = false;
  std::vector<std::chrono::steady_clock::time_point> times;
  continue_prompt(call, device, files, request, [&](Token token) {
    times.push_back(std::chrono::steady_clock::now());
    ended = std::ranges::count(request.end_tokens, token) > 0;
    if (prompt.tokenizer) {
      const std::string piece = ended ? "" : stream.push(prompt.tokenizer->decode({&token, 1}));
      call.print(ids.empty() && !source.is_chat() ? *prompt.text + piece : piece);
      text += piece;
    } else {
      call.print(fmt::format("{}{}", ids.empty() ? "" : " ", token));
    }
    ids.emplace_back(token);
  });

  const std::string rest = stream.finish();
  text += rest;
  call.print(rest + '\n');
  if (!call.has("json")) {
    call.note(fmt::format("{}; {} cache: {}", counted(std::ssize(ids), "token"),
                          name(request.cache.kv), describe_saving(bytes, full_bytes)));
    if (device) call.note("ran on " + ran_on(device));
  }
  const auto card = device ? device->info().virtual_gpu : std::nullopt;
  const std::set<std::string> notes =
      device ? device->take_virtual_run().notes : VirtualRun().notes;
  if (!call.has("json") && !notes.empty()) call.note(trim(describe_notes(notes)));
  const Seconds decoding = times.back() - times.front();
  call.print_json({{"ids", Json::array(ids)},
                   {"text", prompt.tokenizer ? Json(text) : Json()},
                   {"prompt_ids", Json::array_of(prompt.ids)},
                   {"prompt", prompt.text},
                   {"device", device ? device->info().name : "reference"},
                   {"ran_on", ran_on(device)},
                   {"virtual_gpu", card},
                   {"notes", Json::array({notes.begin(), notes.end()})},
                   {"cache_bytes", bytes},
                   {"full_bytes", full_bytes},
                   {"stopped_by", ended ? "end of text" : "max-tokens"},
                   {"decode_seconds", card ? Json() : Json(decoding.count())}});
  return Exit::kDone;
}

}  // namespace

Command generate_command() {
  return {
      .name = "generate",
      .summary = "Continue a prompt, with the reference or on a device",
      .options =
          Options{model_option()} + prompt_options() +
          Options{{"max-tokens", "N", "the most new tokens", "64"},
                  {"temperature", "X",
                   "sample at this temperature (default: greedy, or 1 with --top-p)"},
                  {"top-p", "X", "sample from the likeliest tokens that hold this much mass"},
                  {"ignore-end", "", "go on past the end of text"}} +
          cache_options(std::nullopt, std::nullopt,
                        " (default: a fifth of the model's context, or of --prompt-tokens)") +
          device_options(),
      .example =
          "scissorhands generate --model openai-community/gpt2 --prompt 'The dog' --max-tokens 18",
      .run = run};
}

}  // namespace scissorhands
