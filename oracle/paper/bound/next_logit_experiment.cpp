#include "oracle/paper/bound/next_logit_experiment.hpp"

#include <cmath>

#include "reference/base/parallel.hpp"
#include "reference/theory/next_logit.hpp"

namespace scissorhands {
namespace {

constexpr Index kInstanceWidth = 16;
constexpr Index kStep = 64;  // t. Token ℓ is the first, and the query is the last.

/// The step's output is normalised, as the theorem has it.
NextLogit take_step(const OneLayerModel& model, const Matrix& tokens) {
  const Matrix seen = tokens.topRows(kStep - 1);
  const Scores scores = softmax(model.logits(tokens, seen.rows()));
  return measure_next_logit(model, seen, scores,
                            model.feed_forward(model.attend(scores, seen)).normalized(), 0);
}

/// x_ℓ is the first axis. The second is the query's own, and the others are shared. All other
/// tokens lean the same way, by a random share of ε, so that their effects do not cancel.
Matrix build_tokens(double epsilon, Random& random) {
  Matrix tokens = Matrix::Zero(kStep, kInstanceWidth);
  tokens(0, 0) = 1;
  const double lean = 2 * random.uniform() - 1;
  for (Index j = 1; j < kStep - 1; ++j) {
    const double overlap = epsilon * std::clamp(lean + random.uniform() - 0.5, -1.0, 1.0);
    tokens(j, 0) = overlap;
    tokens.row(j).tail(kInstanceWidth - 2) =
        std::sqrt(1 - overlap * overlap) * random_unit_rows(1, kInstanceWidth - 2, random);
  }
  tokens(kStep - 1, 0) = epsilon;
  tokens(kStep - 1, 1) = std::sqrt(1 - epsilon * epsilon);
  return tokens;
}

/// W_V W_O = I and W_Q W_Kᵀ = κI, with κ such that α_ℓ is close to `aim`, and λ_1 λ_2 = ε.
NextLogit built_instance(double epsilon, double aim, Random& random) {
  const double kappa = kStep * std::log((kStep - 2) * aim / (1 - aim)) / epsilon;
  OneLayerWeights weights = scalar_weights(kInstanceWidth, {kappa, 1, 1, 1, 0, 0});
  weights.up = with_singular_values(Eigen::VectorXd::Ones(kInstanceWidth), random);
  weights.down = with_singular_values(Eigen::VectorXd::Constant(kInstanceWidth, epsilon), random);
  return take_step(OneLayerModel(weights), build_tokens(epsilon, random));
}

NextLogit random_instance(double epsilon, Random& random) {
  const OneLayerModel model(random_weights(kInstanceWidth, {1, 1, 1, 1, 1, epsilon}, random));
  return take_step(model, random_unit_rows(kStep, kInstanceWidth, random));
}

Hypotheses hypotheses_of(const NextLogit& instance, double epsilon) {
  return Hypotheses()
      .require(instance.unit_norms, "unit norms")
      .require(instance.overlap <= epsilon + kPathwiseSlack, "small overlaps")
      .require(instance.turn <= epsilon + kPathwiseSlack, "small d");
}

LogitCell measure(double epsilon, const BoundSettings& settings) {
  LogitCell cell{.epsilon = epsilon, .band = next_logit_band(epsilon)};
  cell.instances.resize(settings.runs);
  std::vector<PathwiseCheck> checks(settings.runs);
  std::vector<Hypotheses> random_ones(settings.runs);
  parallel_for(settings.runs, [&](Index number) {
    Random random{settings.seed, static_cast<std::uint64_t>(number)};
    const double aim = 0.2 + 0.7 * random.uniform();
    const NextLogit built = built_instance(epsilon, aim, random);
    checks[number].add(std::abs(built.logit - built.score), cell.band);
    // A band as wide as the score does not even give the logit's sign.
    cell.instances[number] = {aim, built.score, built.logit,
                              judge_repaired(hypotheses_of(built, epsilon), cell.band, built.score,
                                             checks[number].outcome())};
    random_ones[number] = hypotheses_of(random_instance(epsilon, random), epsilon);
  });
  for (const PathwiseCheck& check : checks) cell.check += check;
  cell.random_meeting = std::ranges::count_if(random_ones, &Hypotheses::met);
  return cell;
}

}  // namespace

std::vector<LogitCell> run_next_logit_experiment(const BoundSettings& settings) {
  return {measure(settings.epsilon, settings), measure(settings.epsilon / 5, settings)};
}

}  // namespace scissorhands
