#include "oracle/quality/device_runs.hpp"

#include <algorithm>
#include <deque>

#include "reference/cache/windowed_layers.hpp"

namespace scissorhands {
namespace {

// Enough for the products to run at speed; the logits of a call take this many rows.
constexpr Index kLongestFeed = 128;

/// For sequences of `length` tokens, none of which is longer than `longest`.
std::vector<CacheSetup> setups_of(const ModelSubject& subject, const DeviceRequest& request,
                                  Index length, Index longest) {
  const ModelConfig& config = subject.config();
  std::vector<CacheSetup> setups;
  for (const CacheOptions& options : options_of_layers(request.cache, config, length)) {
    setups.push_back({.heads = config.heads,
                      .type = subject.type(),
                      .attention = attention_of(config, std::ssize(setups), longest),
                      .options = subject.support().for_subject(options, longest),
                      .tuning = request.tuning});
  }
  return setups;
}

InputError overflow(const ModelSubject& subject) {
  return InputError("the logits are NaN or infinite in {}; use a wider type, such as --kv bf16",
                    name(subject.type()));
}

/// A sequence of the batch, and how far it has come.
struct Seat {
  const Window* window = nullptr;
  Index fed = 0;

  Index left() const { return window == nullptr ? 0 : std::ssize(window->tokens) - fed; }

  SequenceFeed take(Index count) {
    SequenceFeed feed;
    for (; count > 0; --count) {
      feed.ids.push_back(window->tokens[fed++]);
      feed.targets.push_back(left() > 0 && fed >= window->first_scored ? window->tokens[fed] : -1);
    }
    return feed;
  }
};

void run_batch(ModelSubject& subject, std::deque<const Window*> waiting, const std::string& profile,
               WindowVisitor& visitor) {
  std::vector<Seat> seats(subject.run().layers.front().batch);
  const auto is_busy = [](const Seat& seat) { return seat.left() > 0; };
  for (Index call = 0; !waiting.empty() || std::ranges::any_of(seats, is_busy); ++call) {
    const std::optional<Sampling> sampling = visitor.sampling(call);
    std::vector<SequenceFeed> feeds;
    for (Index s = 0; s < std::ssize(seats); ++s) {
      if (!is_busy(seats[s]) && !waiting.empty()) {
        if (seats[s].window != nullptr) subject.reset(s);
        seats[s] = {waiting.front()};
        waiting.pop_front();
        visitor.begin(s, *seats[s].window, profile);
      }
      feeds.push_back(
          seats[s].take(std::min({seats[s].left(), subject.room(s), visitor.limit(call, s)})));
      if (sampling && !feeds[s].ids.empty()) feeds[s].draw = visitor.draw(call, s);
    }
    if (std::ranges::all_of(feeds, [](const auto& feed) { return feed.ids.empty(); })) continue;
    std::vector<SequenceResponse> responses = subject.feed(feeds, sampling.value_or(Sampling{}));
    for (Index s = 0; s < std::ssize(seats); ++s) {
      if (feeds[s].ids.empty()) continue;
      visitor.visit(s, feeds[s], sampling.value_or(Sampling{}), std::move(responses[s]));
      if (!is_busy(seats[s])) visitor.end(s);
    }
  }
}

class Scorer final : public WindowVisitor {
 public:
  explicit Scorer(std::span<const Window> windows)
      : likelihoods(windows.size()), windows_(windows) {}

  Index longest_feed() const override { return kLongestFeed; }
  void begin(Index sequence, const Window& window, const std::string& /*profile*/) override {
    seated_[sequence] = &window - windows_.data();
  }
  void visit(Index sequence, const SequenceFeed& feed, const Sampling& /*sampling*/,
             SequenceResponse response) override {
    likelihoods[seated_[sequence]] += likelihood_of(feed, response);
  }

  std::vector<Likelihood> likelihoods;

 private:
  std::span<const Window> windows_;
  std::map<Index, Index> seated_;
};

}  // namespace

void require_on_device(const Support& support, const CacheRequest& cache) {
  if (cache.own_kind) throw InputError("--policy: {} runs on the reference only", cache.policy);
  support.require_policy(cache.policy);
  if (cache.prompt_tokens)
    throw InputError("--prompt-tokens: is for the reference only; leave out --device");
}

void run_windows(ModelSubject& subject, std::span<const Window> windows,
                 const DeviceRequest& request, WindowVisitor& visitor) {
  const Index longest = longest_of(windows);
  std::map<std::vector<Index>, std::deque<const Window*>> by_budgets;
  for (const Window& window : windows) {
    std::vector<Index> budgets;
    for (const CacheSetup& layer :
         setups_of(subject, request, std::ssize(window.tokens), longest)) {
      budgets.push_back(layer.options.budget);
    }
    by_budgets[budgets].push_back(&window);
  }
  for (const auto& [budgets, alike] : by_budgets) {
    const Index batch = std::min(request.batch, std::ssize(alike));
    ModelRun run{setups_of(subject, request, std::ssize(alike.front()->tokens), longest),
                 batch * std::min(visitor.longest_feed(), longest), longest};
    for (CacheSetup& layer : run.layers) layer.batch = batch;
    run_batch(subject, alike, subject.start(std::move(run)), visitor);
  }
}

Likelihood likelihood_of(const SequenceFeed& feed, const SequenceResponse& response) {
  Likelihood sum;
  for (std::size_t i = 0; i < feed.targets.size(); ++i) {
    if (feed.targets[i] >= 0) sum += {1, -response.log_probabilities[i]};
  }
  return sum;
}

std::vector<Likelihood> score(ModelSubject& subject, std::span<const Window> windows,
                              const DeviceRequest& request) {
  Scorer scorer(windows);
  run_windows(subject, windows, request, scorer);
  for (const Likelihood& likelihood : scorer.likelihoods) {
    if (!std::isfinite(likelihood.total)) throw overflow(subject);
  }
  return scorer.likelihoods;
}

std::vector<Token> generate(ModelSubject& subject, const GenerationRequest& request,
                            const std::function<void(Token)>& on_token) {
  validate(request, subject.config());
  const Index prompt = std::ssize(request.prompt);
  const Index length = prompt + request.max_tokens;
  subject.start({setups_of(subject, {request.cache}, length, length),
                 std::min(kLongestFeed, prompt), length});
  // The prompt's last token goes alone, so that the others need no logits.
  for (Index fed = 0; fed < prompt - 1;) {
    const auto first = request.prompt.begin() + fed;
    fed += std::min(subject.room(0), prompt - 1 - fed);
    subject.feed({{.ids = {first, request.prompt.begin() + fed}}});
  }
  Random random{request.sampling.seed};
  std::vector<Token> tokens;
  for (Token last = request.prompt.back(); std::ssize(tokens) < request.max_tokens;) {
    last = subject.feed({{.ids = {last}, .draw = random.uniform()}}, request.sampling)[0].chosen;
    if (last < 0 || last >= subject.config().vocabulary) throw overflow(subject);
    on_token(tokens.emplace_back(last));
    if (std::ranges::count(request.end_tokens, last) > 0) break;
  }
  return tokens;
}

}  // namespace scissorhands
