#include <algorithm>

#include "oracle/cli/commands/commands.hpp"
#include "oracle/cli/flags/cache_flags.hpp"
#include "oracle/cli/flags/input_flags.hpp"
#include "oracle/cli/flags/model_flags.hpp"
#include "oracle/cli/flags/subject_flags.hpp"
#include "oracle/cli/flags/unused_flags.hpp"
#include "oracle/cli/long_run.hpp"
#include "oracle/cli/sweep_output.hpp"
#include "oracle/contract/prompt_fields.hpp"
#include "oracle/quality/end_tokens.hpp"
#include "oracle/quality/model_fingerprint.hpp"
#include "oracle/quality/needle_scores.hpp"
#include "oracle/quality/question_scores.hpp"
#include "oracle/quality/side_by_side.hpp"
#include "oracle/quality/sweep_records.hpp"
#include "oracle/quality/window_scores.hpp"
#include "reference/base/errors.hpp"
#include "reference/cache/policy.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/layers.hpp"

namespace scissorhands {
namespace {

// Questions share a forward pass until it has about this many rows.
constexpr Index kRowsPerPass = 384;
constexpr Index kDefaultNeedles = 20;
constexpr Index kMostNeedles = 10'000;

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

/// Gives the device's decoder for a format. It loads the model again when the type must change.
class Decoders {
 public:
  Decoders(const Invocation& call, const Inputs& inputs, std::optional<Subject>& device)
      : call_(call), inputs_(inputs), device_(device) {}

  ModelSubject& operator()(KvFormat kv) {
    const FloatType type = read_type(call_, kv);
    if (!decoder_ || decoder_->type() != type)
      decoder_.emplace(*device_, inputs_.files, inputs_.config, type);
    return *decoder_;
  }

 private:
  const Invocation& call_;
  const Inputs& inputs_;
  std::optional<Subject>& device_;
  std::optional<ModelSubject> decoder_;
};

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
  Decoders decoders(call, inputs, device);
  const auto score = [&](std::span<const Index> numbers) {
    std::vector<Window> chosen;
    for (const Index number : numbers) chosen.push_back(windows[number]);
    std::vector<SweepUnit> units = device ? score_windows(std::ref(decoders), chosen, sweep.caches)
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

std::optional<ChatTemplate> read_chat(const Invocation& call, const Inputs& inputs) {
  return call.has("chat") ? std::optional(ChatTemplate(inputs.files)) : std::nullopt;
}

Exit run_needle(Invocation& call, Inputs inputs, std::optional<Subject>& device) {
  const Index context = context_of(call.optional_integer("context", 2), inputs.config);
  call.default_to("limit", std::to_string(kDefaultNeedles));
  const Tokenizer tokenizer = load_tokenizer(inputs.files);
  const std::optional<ChatTemplate> chat = read_chat(call, inputs);
  const std::vector<Needle> needles = make_needles(
      tokenizer,
      {call.integer("limit", 1, kMostNeedles), context, call.seed(), chat ? &*chat : nullptr});
  const auto [shortest, longest] =
      std::ranges::minmax(needles, {}, [](const Needle& needle) { return needle.prompt.size(); });
  for (const Needle& needle : needles) require_in_vocabulary(inputs.config, needle.prompt);
  const std::vector<CacheRequest> asked = inputs.caches;
  for (CacheRequest& cache : inputs.caches) {
    CacheRequest tightest = cache_for(shortest, cache);
    set_prompt(tightest, std::ssize(shortest.prompt) - 1, "a question, without its last token,");
    tightest.resolve(context, inputs.config.layers);
    cache = cache_for(longest, cache);
  }
  PlannedSweep sweep = plan_of(call, inputs, context, device);
  sweep.plan.task = kNeedleTask;
  sweep.plan.cluster = "question";
  // The plan has the sizes of the longest question, but each is compressed at its own length.
  for (std::size_t i = 0; i < asked.size(); ++i) sweep.caches[sweep.plan.asked[i]] = asked[i];

  const Checkpoint model = load_checkpoint(inputs.files);
  const NeedleScorer scorer{tokenizer, sweep.caches, end_tokens_of(inputs.files, inputs.config),
                            context};
  Fingerprint fingerprint = fingerprint_of(inputs, model);
  if (device) fingerprint.add(device->identity()).add(name(read_type(call)));
  fingerprint.add_numbers(std::span<const Token>(scorer.end_tokens));
  for (const Needle& needle : needles)
    fingerprint.add_numbers(std::span<const Token>(needle.prompt)).add(needle.passkey);
  Decoders decoders(call, inputs, device);
  const auto score = [&](std::span<const Index> one) {
    const Needle& needle = needles[one.front()];
    SweepUnit unit =
        device ? scorer.score(std::ref(decoders), needle) : scorer.score(model, needle);
    if (device) unit.virtual_run = device->take_virtual_run();
    unit.cluster = one.front();
    return std::vector{unit};
  };
  return complete(call, sweep.plan, fingerprint,
                  {consecutive(0, std::ssize(needles)),
                   [](std::span<const Index> /*some*/) { return true; }, score});
}

Exam read_exam(Invocation& call, const Inputs& inputs) {
  std::vector<std::string_view> names(kTaskNames.begin(), kTaskNames.end());
  names.push_back(kNeedleTask);  // so that the message about a wrong name lists it
  const auto task = static_cast<Task>(parse_choice(call.text("task"), "--task", names));
  const auto read = [&](const char* data, const char* labels) {
    return read_questions(task, call.text(data),
                          call.has(labels) ? std::optional<Path>(call.text(labels)) : std::nullopt);
  };
  const std::optional<ChatTemplate> chat = read_chat(call, inputs);
  const ExamRequest request{
      call.optional_integer("shots", 0).value_or(0), call.seed(), call.optional_integer("limit", 1),
      context_of(call.optional_integer("context", 2), inputs.config), chat ? &*chat : nullptr};
  if (call.has("shot-data") && !call.has("shots")) throw InputError("--shot-data: needs --shots");
  Exam exam =
      make_exam(read("data", "labels"),
                request.shots > 0 ? read("shot-data", "shot-labels") : std::vector<Question>{},
                load_tokenizer(inputs.files), request);
  if (exam.cut > 0) {
    call.note(fmt::format(
        "warning: {} of {} had the start of the prompt cut off, to fit --context {}; the longest "
        "needs --context {}{}",
        exam.cut, counted(std::ssize(exam.questions), "question"), request.context,
        exam.context_needed,
        exam.context_needed > inputs.config.context
            ? fmt::format(", which is beyond the model's {}", inputs.config.context)
            : ""));
  }
  return exam;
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

/// What a task that reads its questions takes.
Options question_file_options() {
  return {{"data", "FILE", "the task's questions"},
          {"labels", "FILE", "their answers, if those are in a file of their own"},
          {"shots", "N", "examples before each question (default: 0)"},
          {"shot-data", "FILE", "the questions that the examples are drawn from"},
          {"shot-labels", "FILE", "their answers, likewise"}};
}

Options task_options() {
  return Options{{"task", "NAME",
                  "needle, which hides a passkey in --context tokens; or with --data: choices, "
                  "hellaswag, mathqa, openbookqa, piqa or winogrande"},
                 {"limit", "N",
                  fmt::format("ask only the first N questions, or N of needle (default: {})",
                              kDefaultNeedles)},
                 {"chat", "", "ask a task's questions in the model's chat template"}} +
         question_file_options();
}

bool is_needle(const Invocation& call) {
  return call.has("task") && trim(call.text("task")) == kNeedleTask;
}

void refuse_strays(const Invocation& call) {
  const bool is_task = call.has("task");
  for (const Option& option : is_task ? input_options() + Options{{"stride"}} : task_options()) {
    if (!call.has(option.name) || option.name == "context") continue;
    throw InputError("--{}: {} --task", option.name, is_task ? "does not go with" : "needs");
  }
  for (const Option& option : question_file_options()) {
    if (is_needle(call) && call.has(option.name))
      throw InputError("--{}: does not go with --task needle, which makes its own questions",
                       option.name);
  }
  if (is_task && !is_needle(call) && call.text("device") != "reference") {
    throw InputError("--device: tasks run on the reference only, except for needle");
  }
  if (read_max_loss(call) && call.has("no-baseline")) {
    throw InputError("--max-loss: needs the baseline; leave out --no-baseline");
  }
}

void warn_of_unused_options(Invocation& call, std::span<const CacheRequest> caches) {
  const bool has_examples = call.optional_integer("shots", 0).value_or(0) > 0;
  warn_of_unused_seed_and_timeout(call, caches, has_examples || is_needle(call));
  if (!has_examples) call.warn_if_given("shot-labels", "there are no --shots");
  if (!has_examples && call.has("shots")) call.warn_if_given("shot-data", "--shots is 0");
  if (is_needle(call)) call.warn_if_given("batch", "needle asks one question at a time");
  if (call.has("shard") && Shard::parse(call.text("shard")).count > 1)
    call.warn_if_given("max-loss", "a shard has no result of its own; give it to merge");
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
  warn_of_unused_options(call, caches);
  const ModelFiles files = open_model(call);
  const Inputs inputs{caches, files, read_config(files.require("config.json"))};
  if (is_needle(call)) return run_needle(call, inputs, device);
  return call.has("task") ? run_task(call, inputs) : run_text(call, inputs, device);
}

}  // namespace

Command eval_command() {
  return {
      .name = "eval",
      .summary = "Measure perplexity, retrieval or a task; every cache option takes a comma list",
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
