#include "oracle/compare/model_comparison.hpp"

#include <algorithm>

#include "oracle/compare/drift.hpp"
#include "oracle/quality/device_runs.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {
namespace {

constexpr Index kLongestFeed = 32;
constexpr Index kCallsInCycle = 7;  // one chunk, and then single steps
// Judging rounds every weight, so it waits for this many rows.
constexpr Index kRowsPerJudging = 192;

/// Ends the run once the comparison has its verdict.
struct Stop : std::exception {};

class Comparer final : public WindowVisitor {
 public:
  Comparer(const ModelSubject& subject, const Checkpoint& model, const ComparisonRequest& request,
           Comparison& result, std::function<void()> on_judged)
      : subject_(subject),
        model_(model),
        request_(request),
        result_(result),
        on_judged_(std::move(on_judged)),
        has_evicted_(model.config.layers) {}

  Index longest_feed() const override { return kLongestFeed; }

  /// Sequences of a batch differ in length and sit calls out, so that calls are ragged.
  Index limit(Index call, Index sequence) const override {
    if (sequence > 0 && (call + sequence) % 5 == 0) return 0;
    return call % kCallsInCycle == 0 ? kLongestFeed - 5 * (sequence % 6) : 1;
  }

  std::optional<Sampling> sampling(Index call) const override {
    constexpr std::array<std::pair<double, double>, 4> kSettings{
        {{0, 1}, {1, 1}, {0.7, 0.9}, {2, 0.3}}};
    const auto [temperature, top_p] = kSettings[call % kSettings.size()];
    return Sampling{temperature, top_p};
  }

  /// Now and then at either end, where a search runs off the vocabulary.
  double draw(Index call, Index sequence) const override {
    if (call % 9 == 1) return 1 - 0x1p-53;
    if (call % 9 == 5) return 0;
    return Random{request_.seed, static_cast<std::uint64_t>(call),
                  static_cast<std::uint64_t>(sequence)}
        .uniform();
  }

  void begin(Index sequence, const Window& /*window*/, const std::string& profile) override {
    sequences_.erase(sequence);
    sequences_.try_emplace(sequence, subject_, model_,
                           Profile::parse(profile, "the subject's profile"));
  }

  void visit(Index sequence, const SequenceFeed& feed, const Sampling& sampling,
             SequenceResponse response) override {
    Sequence& own = sequences_.at(sequence);
    likelihood += likelihood_of(feed, response);
    own.calls.push_back({feed, sampling, std::move(response)});
    own.steps += std::ssize(feed.ids);
    if (own.steps - own.judged >= kRowsPerJudging) judge(sequence);
  }

  void end(Index sequence) override {
    judge(sequence);
    const Sequence& own = sequences_.at(sequence);
    add_up(own);
    for (Index layer = 0; layer < model_.config.layers; ++layer) {
      if (has_evicted_[layer] || own.steps <= subject_.run().layers[layer].options.budget) continue;
      has_evicted_[layer] = true;  // the judge holds all of a layer's heads to one schedule
      result_.heads_that_evicted += model_.config.heads.kv_heads;
    }
  }

  Likelihood likelihood;
  Drift drift;

 private:
  struct Sequence {
    Sequence(const ModelSubject& subject, const Checkpoint& model, const Profile& profile)
        : judge(model, subject.arithmetic(), subject.run().layers, profile),
          meter(model, subject.run().layers.front().options.kv) {}

    ModelJudge judge;
    DriftMeter meter;
    std::vector<ModelCall> calls;  // not yet judged
    Index steps = 0;
    Index judged = 0;
  };

  void judge(Index sequence) {
    Sequence& own = sequences_.at(sequence);
    if (own.calls.empty()) return;
    result_.failure = own.judge.judge(own.calls);
    if (result_.failure) {
      result_.failure->sequence = sequence;
      result_.steps += result_.failure->step - 1 - own.judged;
      add_up(own);
      throw Stop();
    }
    own.meter.follow(own.calls, drift);
    own.calls.clear();
    result_.steps += own.steps - own.judged;
    own.judged = own.steps;
    on_judged_();
  }

  void add_up(const Sequence& own) {
    result_.tally += own.judge.tally();
    for (const auto& [stage, used] : own.judge.allowances()) {
      result_.stage_allowances[stage] = std::max(result_.stage_allowances[stage], used);
    }
  }

  const ModelSubject& subject_;
  const Checkpoint& model_;
  const ComparisonRequest& request_;
  Comparison& result_;
  std::function<void()> on_judged_;
  std::vector<bool> has_evicted_;
  std::map<Index, Sequence> sequences_;
};

}  // namespace

Comparison compare_model(Subject& subject, const ModelFiles& files, const Checkpoint& model,
                         std::span<const Window> windows, const ComparisonRequest& request,
                         const Progress& progress) {
  const ModelConfig& config = model.config;
  validate(request.cache, config, windows);
  Comparison result{.subject = subject.info(),
                    .whole_model = true,
                    .heads = config.layers * config.heads.kv_heads};
  const auto report = [&] { progress("comparing", result.steps, total_tokens(windows)); };
  try {
    report();
    // NaN shows through a weight of zero, and a huge number through a maximum.
    const std::uint8_t fill = request.seed % 2 == 0 ? 0xFF : 0x7F;
    ModelSubject decoder(subject, files, config, request.type, fill);
    result.subject.checks_memory = decoder.checks_memory();
    Comparer comparer(decoder, model, request, result, report);
    run_windows(decoder, windows, {request.cache, request.batch, request.tuning}, comparer);
    result.drift = comparer.drift;
    result.perplexity = perplexities(model, windows, request.cache, comparer.likelihood, progress);
  } catch (const Stop&) {
    result.verdict = Verdict::kFail;
  } catch (const SubjectFault& fault) {
    result.verdict = Verdict::kFail;
    result.failure = failure_of(fault);
    subject.discard_worker();
  } catch (const Unsupported& unsupported) {
    result.verdict = Verdict::kUnsupported;
    result.reason = unsupported.what();
  } catch (const Obstacle& obstacle) {
    result.verdict = Verdict::kNotRun;
    result.reason = obstacle.what();
    subject.discard_worker();
  }
  result.tally.virtual_run = subject.take_virtual_run();
  return result;
}

}  // namespace scissorhands
