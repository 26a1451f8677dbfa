#include <algorithm>

#include "oracle/cli/commands/commands.hpp"
#include "oracle/cli/flags/cache_flags.hpp"
#include "oracle/cli/flags/input_flags.hpp"
#include "oracle/cli/flags/model_flags.hpp"
#include "oracle/cli/flags/subject_flags.hpp"
#include "oracle/cli/long_run.hpp"
#include "oracle/cli/sweep_output.hpp"
#include "oracle/contract/prompt_fields.hpp"
#include "oracle/quality/model_fingerprint.hpp"
#include "oracle/quality/question_scores.hpp"
#include "oracle/quality/side_by_side.hpp"
#include "oracle/quality/sweep_records.hpp"
#include "oracle/quality/window_scores.hpp"
#include "reference/base/errors.hpp"
#include "reference/cache/policy.hpp"
#include "reference/transformer/layers.hpp"

namespace scissorhands {
namespace {

// Questions share a forward pass until it has about this many rows.
constexpr Index kRowsPerPass = 384;

/// What is known before the kind of work is.
struct Inputs {
  std::vector<CacheRequest> caches;
  ModelFiles files;
  ModelConfig config;
};

/// The units, in the order in which to do them, and how.
struct Work {
  std::vector<Index> order;
  std::function<bool(std::span<const Index>)> is_enough;  ///< whether these units fill a pass
  std::function<std::vector<SweepUnit>(std::span<const Index>)> score;
};

Fingerprint fingerprint_of(const Inputs& inputs, const Checkpoint& model) {
  Fingerprint fingerprint;
  fingerprint.add(read_text(inputs.files.require("config.json")));
  add_weights(fingerprint, model);
  for (const CacheRequest& cache : inputs.caches) {
    fingerprint.add_numbers(std::span<const double>(cache.layer_budget.weights));
    if (cache.own_kind) fingerprint.add(cache.own_kind->digest);
  }
  return fingerprint;
}

Exit complete(Invocation& call, const SweepPlan& plan, const Fingerprint& fingerprint, Work work) {
  LongRun run(call, "eval", fingerprint, std::ssize(work.order), record_of(plan));
  std::vector<SweepUnit> units(work.order.size());
  std::erase_if(work.order, [&](Index unit) { return !run.shard().owns(unit); });
  const Index own = std::ssize(work.order);
  std::erase_if(work.order, [&](Index unit) {
    if (run.earlier(unit) != nullptr) units[unit] = read_unit(*run.earlier(unit), plan);
    return run.earlier(unit) != nullptr;
  });
  const Progress progress = call.progress();
  for (std::span<const Index> left = work.order; !left.empty();) {
    progress("scoring", std::ssize(work.order) - std::ssize(left), std::ssize(work.order));
    std::size_t count = 1;
    while (count < left.size() && !work.is_enough(left.first(count))) ++count;
    const std::vector<SweepUnit> scored = work.score(left.first(count));
    for (std::size_t i = 0; i < count; ++i) run.add(left[i], record_of(units[left[i]] = scored[i]));
    left = left.subspan(count);
  }
  JsonMembers where = run.place();
  if (run.shard().count == 1) {
    show(call, summarise(plan, units), where);
    run.finish();
    return Exit::kDone;
  }
  call.print(fmt::format("shard {}/{} has finished its {}; merge its file with the others: {}\n",
                         run.shard().index, run.shard().count, counted(own, "unit"),
                         run.path().string()));
  where.emplace_back("units", own);
  call.print_json(where);
  return Exit::kDone;
}

PlannedSweep plan_of(const Invocation& call, const Inputs& inputs, Index longest,
                     const std::optional<Subject>& device) {
  PlannedSweep sweep = plan_sweep(inputs.caches, inputs.config, longest, !call.has("no-baseline"),
                                  kv_format_of(read_type(call)));
  if (call.has("prompt-tokens")) sweep.plan.prompt_tokens = inputs.caches.front().prompt_tokens;
  sweep.plan.has_logits = !device;
  sweep.plan.device = device ? device->info().name : "reference";
  sweep.plan.ran_on = ran_on(device);
  if (device) sweep.plan.virtual_gpu = device->info().virtual_gpu;
  return sweep;
}

Exit run_text(Invocation& call, const Inputs& inputs, std::optional<Subject>& device) {
  const std::vector<Document> documents = read_input(call, inputs.files, inputs.config);
  std::vector<Window> windows = cut_windows(
      documents, {call.optional_integer("context", 2), call.optional_integer("stride", 1)},
      inputs.config);
  set_aside_prompts(windows, prompt_of_windows(inputs.caches.front()));
  for (const CacheRequest& cache : inputs.caches) validate(cache, inputs.config, windows);
  PlannedSweep sweep = plan_of(call, inputs, longest_of(windows), device);
  const bool by_document = windows.front().document != windows.back().document;
  sweep.plan.cluster = by_document ? "document" : "window";

  const Checkpoint model = load_checkpoint(inputs.files);
  Fingerprint fingerprint = fingerprint_of(inputs, model);
  if (device) fingerprint.add(device->identity()).add(name(read_type(call)));
  for (const Window& window : windows) {
    fingerprint.add_numbers(window.tokens).add(window.first_scored).add(window.document);
  }
  std::optional<ModelSubject> decoder;
  const auto decoder_for = [&](KvFormat kv) -> ModelSubject& {
    const FloatType type = read_type(call, kv);
    if (!decoder || decoder->type() != type)
      decoder.emplace(*device, inputs.files, inputs.config, type);
    return *decoder;
  };
  const auto score = [&](std::span<const Index> numbers) {
    std::vector<Window> chosen;
    for (const Index number : numbers) chosen.push_back(windows[number]);
    std::vector<SweepUnit> units = device ? score_windows(decoder_for, chosen, sweep.caches)
                                          : score_windows(model, chosen, sweep.caches);
    if (device) units.front().virtual_run = device->take_virtual_run();
    for (std::size_t i = 0; i < units.size(); ++i) {
      units[i].cluster = by_document ? chosen[i].document : numbers[i];
    }
    return units;
  };
  const Index batch =
      call.optional_integer("batch", 1)
          .value_or(windows_at_once(inputs.config, sweep.plan.longest, sweep.caches));
  return complete(call, sweep.plan, fingerprint,
                  {consecutive(0, std::ssize(windows)),
                   [&](std::span<const Index> some) { return std::ssize(some) >= batch; }, score});
}

Exam read_exam(const Invocation& call, const Inputs& inputs) {
  const auto task = parse_enum<Task>(call.text("task"), "--task", kTaskNames);
  const auto read = [&](const char* data, const char* labels) {
    return read_questions(task, call.text(data),
                          call.has(labels) ? std::optional<Path>(call.text(labels)) : std::nullopt);
  };
  const ExamRequest request{call.optional_integer("shots", 0).value_or(0), call.seed(),
                            call.optional_integer("limit", 1),
                            context_of(call.optional_integer("context", 2), inputs.config)};
  if (call.has("shot-data") && !call.has("shots")) throw InputError("--shot-data: needs --shots");
  return make_exam(read("data", "labels"),
                   request.shots > 0 ? read("shot-data", "shot-labels") : std::vector<Question>{},
                   load_tokenizer(inputs.files), request);
}

Exit run_task(Invocation& call, Inputs inputs) {
  const Exam exam = read_exam(call, inputs);
  std::vector<Index> order = consecutive(0, std::ssize(exam.questions));
  const auto length = [&](Index question) { return exam.questions[question].length(); };
  std::ranges::stable_sort(order, {}, length);
  const EncodedQuestion& longest = exam.questions[order.back()];
  if (inputs.caches.front().prompt_tokens.value_or(kWholePrompt) != kWholePrompt) {
    call.note(
        "warning: in a task each question's context is the prompt, so --prompt-tokens counts as "
        "all");
  }
  for (CacheRequest& cache : inputs.caches) {
    validate(cache, inputs.config, exam);
    cache = with_prompt(cache, longest.longest_choice().prompt_tokens());
  }
  if (std::ranges::any_of(inputs.caches, [](const CacheRequest& cache) {
        return cache.prompt_tokens.has_value();
      })) {
    // The examples are run again whenever the length of the prompt changes.
    std::ranges::stable_sort(order, {}, [&](Index question) {
      return exam.questions[question].choices.front().prompt_tokens();
    });
  }
  PlannedSweep sweep = plan_of(call, inputs, longest.length(), std::nullopt);
  sweep.plan.task = call.text("task");
  sweep.plan.cluster = "question";

  const Checkpoint model = load_checkpoint(inputs.files);
  Fingerprint fingerprint = fingerprint_of(inputs, model);
  for (const EncodedQuestion& question : exam.questions) {
    for (const EncodedChoice& choice : question.choices) {
      fingerprint.add_numbers(std::span<const Token>(choice.tokens))
          .add(choice.first_scored)
          .add(question.gold);
    }
  }
  QuestionScorer scorer(model, exam, sweep.caches);
  const auto is_enough = [&](std::span<const Index> some) {
    Index rows = 0;
    for (const Index question : some) rows += length(question) - std::ssize(exam.opening);
    return rows * std::ssize(sweep.caches) >= kRowsPerPass || some.size() >= 16;
  };
  return complete(
      call, sweep.plan, fingerprint,
      {order, is_enough, [&](std::span<const Index> some) { return scorer.score(some); }});
}

Options task_options() {
  return {{"task", "NAME", "choices, hellaswag, mathqa, openbookqa, piqa or winogrande"},
          {"data", "FILE", "the task's questions"},
          {"labels", "FILE", "their answers, if those are in a file of their own"},
          {"shots", "N", "examples before each question (default: 0)"},
          {"shot-data", "FILE", "the questions that the examples are drawn from"},
          {"shot-labels", "FILE", "their answers, likewise"},
          {"limit", "N", "ask only the first N questions"}};
}

void refuse_strays(const Invocation& call) {
  const bool is_task = call.has("task");
  for (const Option& option : is_task ? input_options() + Options{{"stride"}} : task_options()) {
    if (!call.has(option.name) || option.name == "context") continue;
    throw InputError("--{}: {} --task", option.name, is_task ? "does not go with" : "needs");
  }
  if (is_task && call.text("device") != "reference") {
    throw InputError("--device: tasks run on the reference only");
  }
  if (read_max_loss(call) && call.has("no-baseline")) {
    throw InputError("--max-loss: needs the baseline; leave out --no-baseline");
  }
}

Exit run(Invocation& call) {
  refuse_strays(call);
  std::optional<Subject> device = open_device(call);
  const std::vector<CacheRequest> caches = read_caches(call);
  for (const CacheRequest& cache : caches) {
    if (!device) continue;
    read_type(call, cache.kv);
    require_on_device(device->info().support, cache);
  }
  const ModelFiles files = open_model(call);
  const Inputs inputs{caches, files, read_config(files.require("config.json"))};
  return call.has("task") ? run_task(call, inputs) : run_text(call, inputs, device);
}

}  // namespace

Command eval_command() {
  return {
      .name = "eval",
      .summary = "Measure perplexity or a task's accuracy; every cache option takes a comma list",
      .options =
          Options{model_option()} + input_options() +
          Options{{"stride", "N", "tokens between the starts of windows (default: the context)"}} +
          task_options() + cache_options(std::nullopt) +
          Options{max_loss_option(),
                  {"no-baseline", "", "do not run the full cache for comparison"}} +
          device_options() +
          Options{{"batch", "N", "windows that a device runs side by side (default: 1)"},
                  out_option("a sweep's CSV and plot go")} +
          long_run_options(),
      .example =
          "scissorhands eval --model openai-community/gpt2 --context 256 --budget 75%,50%,20% "
          "--max-loss 5%",
      .run = run};
}

}  // namespace scissorhands
