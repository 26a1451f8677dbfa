#include "proptests/mutants/attend/softmax.hpp"

namespace scissorhands::toy::attend {
namespace {

Answer attend_split(const Problem& problem, Range split, bool starts_with_sink) {
  const Parts& parts = problem.parts;
  Floats output(problem.value_dim);
  float peak = starts_with_sink ? *problem.sink : parts.first_peak;
  float sum = starts_with_sink ? parts.weight(peak, peak) : 0;
  for (Index first = split.first; first < split.end; first += parts.tile) {
    const Index end = std::min(first + parts.tile, split.end);
    const float tile_peak = std::ranges::max(problem.logits.subspan(first, end - first));
    if (tile_peak - peak > parts.lag) {
      const float rescale = parts.rescale(tile_peak - peak);
      sum *= rescale;
      for (float& y : output) y *= rescale;
      peak = tile_peak;
    }
    for (Index token = first; token < end; ++token) {
      float weight = parts.weight(problem.logits[token], peak);
      sum += weight;
      if (problem.value_scales != nullptr) weight *= problem.value_scales[token];
      parts.accumulate(output, parts.round_weight(weight, problem.formats),
                       problem.values + token * problem.value_dim, problem.formats);
    }
    parts.round_after_tile(output, problem.formats);
  }
  for (float& y : output) y /= sum;
  return {std::move(output), peak + std::log(sum)};
}

Answer merge(const Problem& problem, std::vector<Answer>& splits) {
  const float peak = std::ranges::max_element(splits, {}, &Answer::lse)->lse;
  Floats output(problem.value_dim);
  float sum = 0;
  for (Answer& split : splits) {
    const float weight = std::exp(split.lse - peak);
    sum += weight;
    problem.parts.round_part(split.output, problem.formats);
    add_weighted(output, weight, split.output.data(), problem.formats);
  }
  for (float& y : output) y /= sum;
  return {std::move(output), peak + std::log(sum)};
}

}  // namespace

Answer softmax(const Problem& problem) {
  const Parts& parts = problem.parts;
  const Index tokens = std::ssize(problem.logits);
  const Index length = parts.split_length(tokens);
  std::vector<Answer> splits;
  for (Index first = 0; first < tokens; first += length) {
    splits.push_back(attend_split(problem, {first, std::min(first + length, tokens)},
                                  problem.sink && parts.starts_with_sink(first / length)));
  }
  if (problem.sink && !parts.starts_with_sink(0))
    splits.push_back({Floats(problem.value_dim), *problem.sink});
  return splits.size() == 1 ? std::move(splits.front()) : merge(problem, splits);
}

}  // namespace scissorhands::toy::attend
