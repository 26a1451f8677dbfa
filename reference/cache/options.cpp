#include "reference/cache/options.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {
namespace {

constexpr Index kWholeShare = 100'000'000;

std::vector<double> layer_weights(const LayerBudget& layer_budget, Index layers) {
  if (!layer_budget.weights.empty()) {
    if (std::ssize(layer_budget.weights) != layers) {
      throw InputError("{}: has {} weights for {} layers; give one for each layer",
                       layer_budget.name, layer_budget.weights.size(), layers);
    }
    return layer_budget.weights;
  }
  // The ramp's weights 0.5 + l/(L−1) are scaled to whole numbers, which keeps ties exact.
  std::vector<double> weights(layers, 1);
  for (Index l = 0; layer_budget.name == "ramp" && layers > 1 && l < layers; ++l) {
    weights[l] = static_cast<double>(layers - 1 + 2 * l);
  }
  return weights;
}

/// A share, like the default, gives way to the tokens that are protected; a number does not.
Index drop_of(const CacheRequest& request, const CacheOptions& options, std::string_view place) {
  const Index most = options.largest_drop();
  if (!request.drop) {
    const Index wanted =
        request.drop_share ? request.drop_share->tokens(options.budget, 1) : options.budget / 2;
    return std::max<Index>(1, std::min(wanted, most));
  }
  if (*request.drop <= most) return *request.drop;
  throw InputError(
      "drop is {}, but a budget of {} tokens{} can drop at most {}; lower drop or raise the budget",
      *request.drop, options.budget, place, most);
}

void require_fitting_prompt(const CacheRequest& request, Index length) {
  if (!request.prompt_tokens && request.kind().needs_prompt()) {
    throw InputError(
        "the policy {} compresses a prompt, so it needs --prompt-tokens, which eval, generate, "
        "analyze and memory take",
        request.policy);
  }
  if (request.prompt_tokens > length) {
    throw InputError("--prompt-tokens: is {}, but the sequence has only {} tokens",
                     *request.prompt_tokens, length);
  }
}

std::vector<Index> budgets_of_layers(const CacheRequest& request, const CacheOptions& mean,
                                     Index layers) {
  const auto own_rule = request.kind().layer_budgets;
  if (own_rule == nullptr) return request.layer_budget.spread(mean.budget, layers);
  if (request.layer_budget.name != "uniform") {
    throw InputError("--layer-budget: {} sets each layer's budget itself; use snapkv, or uniform",
                     request.policy);
  }
  return own_rule(mean, layers);
}

}  // namespace

const PolicyKind& CacheOptions::kind() const { return own_kind ? *own_kind : find_policy(policy); }
const PolicyKind& CacheRequest::kind() const { return own_kind ? *own_kind : find_policy(policy); }

Index CacheOptions::largest_drop() const { return std::min(budget, budget + 1 - recent - sink); }

bool CacheOptions::evicts_at(Index step) const {
  if (prompt > 0) return step == prompt && prompt > budget;
  return step > budget && (step - budget - 1) % drop == 0;
}

Index CacheOptions::next_eviction(Index step) const {
  if (prompt > 0)
    return step < prompt && evicts_at(prompt) ? prompt : std::numeric_limits<Index>::max();
  return step <= budget ? budget + 1 : step + drop - (step - budget - 1) % drop;
}

bool CacheOptions::protects(Index position, Index step) const {
  return position < sink || position >= step - recent;
}

Budget Budget::parse(std::string_view text, std::string_view what) {
  text = trim(text);
  const auto refuse = [&] {
    return InputError(
        "{}: {} is not a budget; give tokens, such as 128, or a share above 0% and "
        "up to 100%, such as 20%",
        what, quote(text));
  };
  try {
    if (!text.ends_with('%')) return of_tokens(parse_integer(text, what, 1));
    const double percent = parse_real(text.substr(0, text.size() - 1), what);
    if (percent > 0 && percent <= 100) return {0, std::max(1L, std::lround(percent * 1e6))};
  } catch (const InputError&) {
    throw refuse();
  }
  throw refuse();
}

Index Budget::tokens(Index length, Index least) const {
  return share_ == 0 ? tokens_ : std::max(ceil_div(share_ * length, kWholeShare), least);
}

std::string Budget::text() const {
  return share_ == 0 ? std::to_string(tokens_)
                     : fmt::format("{}%", static_cast<double>(share_) / 1e6);
}

LayerBudget LayerBudget::parse(const std::string& text) {
  LayerBudget result{.name = text};
  if (text == "uniform" || text == "ramp") return result;
  if (std::error_code missing; !std::filesystem::exists(text, missing)) {
    throw InputError("--layer-budget: {} is not uniform, ramp or a file", quote(text));
  }
  const JsonValue json = JsonValue::read(text);
  for (const JsonValue& weight : json.elements()) {
    if (!(weight.real() > 0 && weight.real() < 1e100))
      weight.refuse("must be above zero and below 1e100");
    result.weights.push_back(weight.real());
  }
  if (result.weights.empty()) json.refuse("is empty; give one weight for each layer");
  return result;
}

std::vector<Index> LayerBudget::spread(Index budget, Index layers) const {
  const std::vector<double> shares = layer_weights(*this, layers);
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  std::vector<Index> budgets(layers);
  std::vector<double> remainders(layers);
  Index left = budget * layers;
  for (Index l = 0; l < layers; ++l) {
    const double scaled = static_cast<double>(budget * layers) * shares[l];
    remainders[l] = std::fmod(scaled, sum);
    budgets[l] = std::lround((scaled - remainders[l]) / sum);
    left -= budgets[l];
  }
  for (; left > 0; --left) {  // by largest remainder; a tie goes to the earlier layer
    const auto largest = std::ranges::max_element(remainders);
    ++budgets[largest - remainders.begin()];
    *largest = -1;
  }
  return budgets;
}

std::vector<CacheOptions> CacheRequest::resolve(Index length, Index layers) const {
  const PolicyKind& kind = this->kind();
  require_fitting_prompt(*this, length);
  CacheOptions options{.policy = policy,
                       .window = window,
                       .recent = recent,
                       .sink = sink.value_or(kind.default_sink),
                       .count = count,
                       .threshold = threshold,
                       .kv = kv,
                       .seed = seed,
                       .prompt = prompt_tokens.value_or(0),
                       .observe = observe,
                       .pool = pool,
                       .own_kind = own_kind};
  if (!kind.has_budget()) {
    options.budget = length;
    return {static_cast<std::size_t>(layers), options};
  }
  const Index least = std::max<Index>(1, kind.protected_tokens(options));
  std::vector<CacheOptions> all;
  options.budget = budget.tokens(prompt_tokens.value_or(length), least);
  for (const Index tokens : budgets_of_layers(*this, options, layers)) {
    const std::string place =
        layer_budget.name == "uniform" ? "" : fmt::format(" in layer {}", all.size());
    if (tokens < least) {
      throw InputError(
          "a budget of {} tokens{} is below the {} that {}; raise the budget or lower {}", tokens,
          place, least, kind.needs_prompt() ? "observe protects" : "recent and sink protect",
          kind.needs_prompt() ? "it" : "them");
    }
    options.budget = tokens;
    options.layer = std::ssize(all);
    if (kind.means == PolicyKind::Means::kDropsSeveral && !prompt_tokens)
      options.drop = drop_of(*this, options, place);
    all.push_back(options);
  }
  return all;
}

CacheRequest full_cache_request() { return {.policy = "full"}; }

}  // namespace scissorhands
