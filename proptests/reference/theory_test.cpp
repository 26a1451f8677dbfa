#include <cmath>
#include <map>

#include "oracle/paper/bound/score_experiment.hpp"
#include "proptests/support/support.hpp"
#include "reference/base/parallel.hpp"
#include "reference/base/parse.hpp"
#include "reference/theory/dropped_mass.hpp"

namespace scissorhands {
namespace {

using Row = std::map<std::string, double>;

std::vector<Row> golden_rows() {
  const auto lines = split(read_text(source_path("data/golden/bound_values.csv")), "\n");
  const auto names = split(lines[0], ",");
  std::vector<Row> rows(lines.size() - 1);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto cells = split(lines[i + 1], ",");
    for (std::size_t j = 0; j < names.size(); ++j)
      rows[i][names[j]] = parse_real(cells.at(j), names[j]);
  }
  return rows;
}

double relative_error(std::optional<double> actual, double expected) {
  return std::abs(actual.value_or(0) / expected - 1);
}

TEST(Bounds, MatchTheGoldenValues) {
  const std::vector<Row> rows = golden_rows();
  ASSERT_EQ(rows.size(), 24U);
  for (Row row : rows) {
    const PowerLaw law(row["k"], row["b"], row["u"]);
    const TopSelection top(std::lround(row["n"]), std::lround(row["B"]));
    const PrintedBound printed{law, row["rho"], row["eps"], 2048, 2048};
    // The file has 12 digits of the closed forms, and 8 of the quadrature.
    EXPECT_LT(relative_error(printed.token_error(), row["printed_thm41"]), 1e-11);
    EXPECT_LT(relative_error(printed.dropped_mass(), row["printed_thmB3"]), 1e-11);
    EXPECT_LT(relative_error(printed.probability(), row["prob_Tmin2048_Tmax2048"]), 1e-11);
    EXPECT_LT(relative_error(printed.zero_crossing(), row["rho_zero"]), 1e-11);
    EXPECT_LT(relative_error(limiting_dropped_mass(law, top.kept_share()),
                             row["asym_truncated_at_B_over_n"]),
              1e-11);
    EXPECT_LT(relative_error(dropped_mass_bound(law, top), row["repaired_U"]), 1e-11);
    EXPECT_LT(relative_error(exact_dropped_mass(law, top), row["exact_quadrature"]), 1e-6);
    const Estimate measured = measure_dropped_mass(law, top.scores, {&top.budget, 1}, 1000, 0)[0];
    EXPECT_NEAR(measured.mean, row["mc_mean"],
                4 * std::hypot(measured.standard_error, row["mc_se"]));
  }
}

TEST(Bounds, QuadratureAgreesWithSamplingAtTheEdgesToo) {
  for (const auto& [k, u] : {std::pair(2.01, 1e6), std::pair(3.0, 1.5), std::pair(30.0, 100.0)}) {
    for (const TopSelection& top : {TopSelection(2, 1), TopSelection(9, 8), TopSelection(300, 1)}) {
      const PowerLaw law(k, 1, u);
      const Estimate measured =
          measure_dropped_mass(law, top.scores, {&top.budget, 1}, 20'000, 0)[0];
      const double exact = exact_dropped_mass(law, top);
      EXPECT_NEAR(exact, measured.mean, 4 * measured.standard_error) << k << ' ' << top.scores;
      EXPECT_LE(exact, dropped_mass_bound(law, top));
    }
  }
}

TEST(Bounds, UTakesItsThirdEntryWhereTheLowerTailStillCounts) {
  // At k = 3 and u = 5: q = 1/25, L(s) = (1 − √s)², M_1 = 5/3 and M_2 = 25·ln(5)/12.
  const double c = (25 * std::log(5.0) / 12 - 25.0 / 9) / (4.0 / 9);
  const double s = 0.04 + 0.96 / 2;
  const double a =
      (std::pow(1 - std::sqrt(s), 2) + 0.96 * 0.96 / 4 * std::pow(s, -1.5) / 129) / 0.64;
  EXPECT_NEAR(dropped_mass_bound({3, 1, 5}, {128, 64}),
              a * (1 + 2 * c / 128) + std::exp(-16 / (1 + c)) / 2, 1e-14);
}

TEST(Bounds, KeepTheirDigitsWhereTheLawBecomesUniformOrExponential) {
  const double uniform = 0.5 * 0.5;  // Λ at ρ = ½
  const double exponential = 0.5 + 0.5 * std::log(0.5);
  for (const auto& [law, limit, variation] :
       {std::tuple(PowerLaw(2 + 1e-12, 1, 1.000002), uniform, 1.0 / 3),
        std::tuple(PowerLaw(1e9, 1, 100), exponential, 1.0)}) {
    EXPECT_NEAR(limiting_dropped_mass(law, 0.5), limit, 1e-6);
    EXPECT_NEAR(law.squared_variation(), variation, 1e-6);
    EXPECT_LE(exact_dropped_mass(law, {50, 25}), dropped_mass_bound(law, {50, 25}));
    EXPECT_NEAR(exact_dropped_mass(law, {50, 25}), limit, 0.01);
  }
}

TEST(Bounds, HaveTheirDomainsChecked) {
  EXPECT_TRUE(refuses([] { PowerLaw(3, 1, 1 + 1e-9); }, "float64 needs"));
  EXPECT_TRUE(refuses([] { PowerLaw(2, 1, 5); }, "k > 2"));
  EXPECT_TRUE(refuses([] { PowerLaw(3, 1, 1); }, "u > b"));
  EXPECT_TRUE(refuses([] { TopSelection(4, 5); }, "from 1 to n"));
  EXPECT_FALSE((PrintedBound{{3, 1, 5}, 0.05, 0.05, 10, 10}.dropped_mass()));
}

TEST(ScoreExperiment, RefutesThePrintedBoundAndUpholdsTheRepairedOne) {
  const ScoreExperiment experiment = run_score_experiment({});
  ASSERT_EQ(experiment.grid_cells().size(), 48U);
  for (const ScoreCell& cell : experiment.grid_cells()) {
    EXPECT_EQ(cell.repaired_finding.outcome, BoundOutcome::kHolds);
    EXPECT_LT(cell.repaired, 1.03 * cell.exact);
    EXPECT_FALSE(cell.printed_finding.refutes) << "P is negative all over the grid";
  }
  const ScoreCell& example = experiment.counterexample.front();
  EXPECT_NEAR(example.theorem.probability(), 0.999985, 1e-6);
  EXPECT_NEAR(example.theorem.dropped_mass().value_or(0), 0.0650, 1e-4);
  EXPECT_NEAR(example.measured.mean, 0.1046, 2e-4);
  EXPECT_TRUE(example.printed_finding.refutes);
}

TEST(ScoreExperiment, TheLimitOfferedAsABoundComesOutViolated) {
  const ScoreCell cell = measure_point({3, 1, 100}, {64, 12}, kDefaultEpsilon, kDefaultTrials, 0);
  const double limit = limiting_dropped_mass(cell.theorem.law, cell.top.kept_share());
  EXPECT_NEAR(limit, 0.328, 1e-3);
  EXPECT_EQ(outcome_of(cell.measured, limit, interval_width(1)), BoundOutcome::kViolated);
  EXPECT_EQ(outcome_of(cell.measured, cell.exact, interval_width(1000)),
            BoundOutcome::kInconclusive);
}

TEST(ScoreExperiment, GivesTheSameNumbersForAnyNumberOfThreads) {
  const auto measure = [](int threads) {
    set_thread_count(threads);
    return measure_point({3, 1, 100}, {64, 12}, kDefaultEpsilon, 500, 7).measured.mean;
  };
  EXPECT_EQ(measure(1), measure(3));
}

}  // namespace
}  // namespace scissorhands
