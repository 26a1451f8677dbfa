#include "proptests/mutants/arithmetic.hpp"

#include <algorithm>
#include <limits>

namespace scissorhands::toy {
namespace {

constexpr float kNothing = -std::numeric_limits<float>::infinity();

/// The unnormalised softmax of some tokens.
struct Partial {
  Floats output;
  float sum = 0;

  explicit Partial(const Problem& problem) : output(problem.dim) {}

  void add(const Problem& problem, Index token, float p) {
    const Parts& parts = problem.parts;
    const float weight = parts.weight(p, problem.narrow);
    sum = parts.add(sum, parts.sums_rounded_weights ? weight : p);
    for (Index i = 0; i < problem.dim; ++i) {
      output[i] = parts.accumulator(parts.add(output[i], weight * problem.values[token][i]));
    }
  }

  void add(const Problem& problem, Index first, Index end, float reference) {
    for (Index token = first; token < end; ++token)
      add(problem, token, problem.parts.exp(problem.logits[token] - reference));
  }

  Attended finish(const Problem& problem, float reference) {
    for (float& y : output) y /= sum;
    Attended result{output};
    for (const float logit : problem.logits)
      result.attention.push_back(problem.parts.exp(logit - reference) / sum);
    return result;
  }
};

float largest(const Problem& problem, Index first, Index end) {
  float peak = kNothing;
  for (Index token = first; token < end; ++token) peak = std::max(peak, problem.logits[token]);
  return peak;
}

Index tokens(const Problem& problem) { return std::ssize(problem.logits); }

Partial tree_sum(const Problem& problem, Index first, Index end, float reference) {
  if (end - first == 1) {
    Partial leaf(problem);
    leaf.add(problem, first, end, reference);
    return leaf;
  }
  Partial left = tree_sum(problem, first, (first + end) / 2, reference);
  const Partial right = tree_sum(problem, (first + end) / 2, end, reference);
  left.sum += right.sum;
  for (Index i = 0; i < problem.dim; ++i) left.output[i] += right.output[i];
  return left;
}

}  // namespace

float dot_product(std::span<const float> q, const float* key, float scale, const Problem& problem) {
  float sum = 0;
  for (std::size_t i = 0; i < q.size(); ++i) sum = problem.parts.add(sum, q[i] * key[i]);
  return sum * scale;
}

Quantised choose_range(std::span<const float> group) {
  const auto [smallest, largest] = std::ranges::minmax(group);
  const float min = narrowed(smallest, FloatType::kF16);
  return {min, std::max(narrowed((largest - min) / 15, FloatType::kF16), 0x1p-24F)};
}

Attended softmax_about(const Problem& problem, float reference) {
  Partial all(problem);
  all.add(problem, 0, tokens(problem), reference);
  return all.finish(problem, reference);
}

Attended two_pass(const Problem& problem) {
  return softmax_about(problem, largest(problem, 0, tokens(problem)));
}

Attended normalise_first(const Problem& problem) {
  Attended result = two_pass(problem);
  Partial all(problem);
  for (Index token = tokens(problem) - 1; token >= 0; --token)
    all.add(problem, token, result.attention[token]);
  result.output = all.output;
  return result;
}

Attended pairwise(const Problem& problem) {
  const float peak = largest(problem, 0, tokens(problem));
  return tree_sum(problem, 0, tokens(problem), peak).finish(problem, peak);
}

Attended online(const Problem& problem, Index tile) {
  Partial all(problem);
  float peak = kNothing;
  for (Index first = 0; first < tokens(problem); first += tile) {
    const Index end = std::min(first + tile, tokens(problem));
    const float new_peak = std::max(peak, largest(problem, first, end));
    const float rescale = problem.parts.exp(peak - new_peak);
    all.sum *= rescale;
    for (float& y : all.output) y *= rescale;
    all.add(problem, first, end, peak = new_peak);
  }
  return all.finish(problem, peak);
}

Attended SplitSoftmax::operator()(const Problem& problem) const {
  const Index length = ceil_div(tokens(problem), splits);
  std::vector<Partial> partials;
  Floats logs;
  for (Index first = 0; first < splits * length && (first < tokens(problem) || !skips_empty);
       first += length) {
    const Index end = std::min(first + length, tokens(problem));
    const float peak = largest(problem, first, end);
    partials.emplace_back(problem).add(problem, first, end, peak);
    logs.push_back(peak + log(partials.back().sum));
  }
  const float peak = merges_about_peak ? std::ranges::max(logs) : 0;
  float sum = 0;
  for (const float part : logs) sum += std::exp(part - peak);
  const float whole = peak + std::log(sum);

  Attended result{Floats(problem.dim)};
  for (std::size_t split = 0; split < partials.size(); ++split) {
    for (Index i = 0; i < problem.dim; ++i) {
      result.output[i] +=
          std::exp(logs[split] - whole) * (partials[split].output[i] / partials[split].sum);
    }
  }
  for (const float logit : problem.logits) result.attention.push_back(std::exp(logit - whole));
  return result;
}

}  // namespace scissorhands::toy
