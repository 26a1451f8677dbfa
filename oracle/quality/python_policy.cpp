#include "oracle/quality/python_policy.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "oracle/host/installation.hpp"
#include "oracle/host/python.hpp"
#include "oracle/host/virtual_gpu.hpp"
#include "oracle/subjects/worker_process.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"
#include "reference/cache/held_tokens.hpp"

namespace scissorhands {
namespace {

/// Importing a large library can take far longer than any call.
constexpr Seconds kTimeToImport{120};

/// The arrays among a function's parameters. Only these are kept, sent and counted in its bytes.
struct Wanted {
  bool positions, attention, total_attention, observed, state, keys, values;

  static Wanted of(const std::vector<std::string>& parameters) {
    const auto has = [&](const char* name) { return std::ranges::count(parameters, name) > 0; };
    return {has("positions"), has("attention"), has("total_attention"), has("observed"),
            has("state"),     has("keys"),      has("values")};
  }

  /// A 32-bit position, and a float32 for each number that a token carries from step to step.
  Index slot_bytes(const CacheOptions& options) const {
    return 4 * (1 + Index{total_attention} + Index{state} + (observed ? options.observe : 0));
  }
};

/// What one head remembers for the function. It stays on this side so that a cache can be copied.
class Memories final : public Policy {
 public:
  Memories(const Wanted& wanted, Index observe) : wanted_(wanted), observe_(observe) {}

  std::unique_ptr<Policy> clone() const override { return std::make_unique<Memories>(*this); }

  void observe(Index /*step*/, std::span<const double> attention) override {
    if (wanted_.attention) latest.assign(attention.begin(), attention.end());
    if (wanted_.state) state.push_back(0);
    if (wanted_.total_attention) {
      totals.push_back(0);
      for (std::size_t slot = 0; slot < totals.size(); ++slot) totals[slot] += attention[slot];
    }
    if (!wanted_.observed) return;
    if (std::ssize(observed) == observe_) observed.pop_front();
    for (std::vector<double>& earlier : observed) earlier.push_back(0);
    observed.emplace_back(attention.begin(), attention.end());
  }

  void forget(std::span<const Index> slots) {
    if (wanted_.state) erase_slots(state, slots);
    if (wanted_.total_attention) erase_slots(totals, slots);
    for (std::vector<double>& row : observed) erase_slots(row, slots);
  }

  // Each has a number for every slot, or is empty if the function does not ask for it.
  std::vector<double> latest, totals, state;
  std::deque<std::vector<double>> observed;

 private:
  Wanted wanted_;
  Index observe_;
};

Memories& memories_of(const HeldTokens& head) { return dynamic_cast<Memories&>(*head.policy); }

/// Each array holds the heads' numbers one head after another. "table" has a row for each head,
/// whose columns are those of `Heads` in _policy.py.
Message question_about(std::span<const HeldTokens> heads, const Wanted& wanted) {
  Message question;
  const auto add_field = [&](const Key& key, bool is_wanted, const auto& numbers_of) {
    if (!is_wanted) return;
    std::string bytes;
    for (const HeldTokens& head : heads) {
      const auto& numbers = numbers_of(head);
      bytes.append(reinterpret_cast<const char*>(numbers.data()),
                   numbers.size() * sizeof(*numbers.data()));
    }
    question.set(key, std::move(bytes));
  };
  const auto remembered = [](std::vector<double> Memories::* array) {
    return [array](const HeldTokens& head) { return std::span(memories_of(head).*array); };
  };
  add_field("table", true, [](const HeldTokens& head) {
    const CacheOptions& options = *head.options;
    return std::to_array<Index>({head.slots(), head.must_drop ? 1 : 0, options.budget, head.step,
                                 options.layer, options.head, static_cast<Index>(options.seed >> 1),
                                 std::ssize(memories_of(head).observed), head.keys.cols()});
  });
  add_field("positions", wanted.positions, std::mem_fn(&HeldTokens::positions));
  add_field("k", wanted.keys, std::mem_fn(&HeldTokens::keys));
  add_field("v", wanted.values, std::mem_fn(&HeldTokens::values));
  add_field("attention", wanted.attention, remembered(&Memories::latest));
  add_field("total_attention", wanted.total_attention, remembered(&Memories::totals));
  add_field("state", wanted.state, remembered(&Memories::state));
  add_field("observed", wanted.observed, [](const HeldTokens& head) {
    std::vector<double> rows;
    for (const std::vector<double>& row : memories_of(head).observed) append(rows, row);
    return rows;
  });
  return question;
}

/// Fills `numbers` from the start of `bytes`, and moves on.
template <class Number>
void take_numbers(std::string_view& bytes, std::span<Number> numbers) {
  if (bytes.size() < numbers.size_bytes())
    throw SubjectFault(SubjectFault::Kind::kCrash, "the worker's answer is garbled");
  bytes.copy(reinterpret_cast<char*>(numbers.data()), numbers.size_bytes());
  bytes.remove_prefix(numbers.size_bytes());
}

/// The answer gives each head's scores, how many of the best it keeps, and its new state.
std::vector<std::vector<Index>> follow(const Message& answer, std::span<const HeldTokens> heads) {
  std::string_view all_scores = answer["token_scores"];
  std::string_view counts = answer["held_count"];
  std::string_view states = answer["state"];
  std::vector<std::vector<Index>> dropped;
  std::vector<double> scores;
  for (const HeldTokens& head : heads) {
    Index keep = 0;
    scores.resize(head.slots());
    take_numbers(counts, std::span(&keep, 1));
    take_numbers<double>(all_scores, scores);
    take_numbers<double>(states, memories_of(head).state);
    memories_of(head).forget(dropped.emplace_back(all_but_best(scores, keep)));
  }
  return dropped;
}

/// The file, and the name after its '#' or "".
std::pair<Path, std::string> file_and_function(std::string_view text) {
  const std::size_t mark = text.ends_with(".py") ? std::string_view::npos : text.rfind('#');
  if (mark == std::string_view::npos) return {text, ""};
  return {text.substr(0, mark), std::string(text.substr(mark + 1))};
}

std::vector<std::string> command_to_serve(const std::string& text) {
  const auto [file, function] = file_and_function(text);
  if (std::error_code missing; !std::filesystem::is_regular_file(file, missing))
    throw InputError("--policy: there is no file {}", file.string());
  return {users_python(), library_file("worker.py"), std::filesystem::absolute(file), function,
          "policy"};
}

class PythonPolicy {
 public:
  PythonPolicy(std::string text, Seconds timeout)
      : text_(std::move(text)),
        timeout_(timeout),
        worker_(command_to_serve(text_), without_virtual_gpu()) {
    const Message greeting = greet();
    wanted_ = Wanted::of(split(greeting["parameters"], "\n"));
    kind_ = {
        .name = text_,
        .make = [this](const CacheOptions& options) -> std::unique_ptr<Policy> {
          return std::make_unique<Memories>(wanted_, options.observe);
        },
        .slot_bytes = [this](const CacheOptions& options) { return wanted_.slot_bytes(options); },
        .choose = [this](std::span<const HeldTokens> heads) { return choose(heads); },
        .mixes_sequences = true,
        .chooses_at_every_step = wanted_.state,
        .digest = std::string(greeting["sources"])};
    if (wanted_.observed) kind_.options = {"observe"};
  }

  const PolicyKind& kind() const { return kind_; }

 private:
  Message greet() {
    std::string trouble;
    try {
      Message greeting = worker_.receive(std::max(timeout_, kTimeToImport));
      if (greeting["status"] == "ok") return greeting;
      if (greeting["status"] == "not started") throw Unavailable("{}", greeting["message"]);
      trouble = greeting["message"];
    } catch (const SubjectFault& fault) {
      trouble = fault.what();
    }
    throw InputError("--policy: {} cannot be loaded: {}", text_, trouble);
  }

  std::vector<std::vector<Index>> choose(std::span<const HeldTokens> heads) {
    const std::scoped_lock one_at_a_time(asking_);
    try {
      const Message answer = worker_.ask(question_about(heads, wanted_), timeout_);
      if (answer["status"] != "ok") throw InputError("{}: {}", text_, answer["message"]);
      return follow(answer, heads);
    } catch (const SubjectFault& fault) {
      // The heads were asked together, so it is not known which of them was the last to be tried.
      throw InputError("{}: layer {}, step {}: {}", text_, heads.front().options->layer,
                       heads.front().step, fault.what());
    }
  }

  std::string text_;
  Seconds timeout_;
  Worker worker_;
  Wanted wanted_{};
  PolicyKind kind_;
  std::mutex asking_;
};

}  // namespace

bool names_python_policy(std::string_view text) {
  return file_and_function(text).first.extension() == ".py";
}

std::shared_ptr<const PolicyKind> open_python_policy(const std::string& text, Seconds timeout) {
  const auto policy = std::make_shared<PythonPolicy>(text, timeout);
  return {policy, &policy->kind()};
}

}  // namespace scissorhands
