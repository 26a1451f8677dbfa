// Measures the oracle on the catalogue, and prints the tables of docs/faults.md.
//
//   fault_study faults [SEEDS]    cases to catch each fault, shrunk sizes, and allclose beside it
//   fault_study correct [CASES]   false alarms over the correct variants
#include <fmt/format.h>

#include <algorithm>

#include "oracle/cases/check.hpp"
#include "oracle/cases/plan.hpp"
#include "oracle/host/installation.hpp"
#include "oracle/report/table.hpp"
#include "proptests/mutants/catalogue.hpp"
#include "reference/base/parse.hpp"
#include "reference/cache/head_cache.hpp"

namespace scissorhands {
namespace {

constexpr Seconds kTimeForAHang{1};

Subject open_variant(const std::string& name) {
  const std::string library = library_file("mutants.so").string() + '#' + name;
  return name == "hang" ? Subject::open(library, kTimeForAHang) : Subject::open(library);
}

Index median(std::vector<Index> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

/// The usual kernel test: one realistic shape in fp16, a prompt and then single steps.
Case customary_case(KvFormat kv, std::uint64_t seed) {
  Plan plan{.setup = {.batch = 2,
                      .heads = {8, 2, 64},
                      .attention = {0.125},
                      .options = {.budget = 64, .drop = 32, .kv = kv},
                      .fill = 0},
            .seeds = {2 * seed, 2 * seed + 1},
            .script = {{.tokens = {64, 64}}}};
  plan.script.insert(plan.script.end(), 96, {.tokens = {1, 1}});
  return build_case(plan);
}

bool is_close(const CacheSetup& setup, std::vector<HeadCache>& caches, const Feed& feed,
              const Response& response) {
  constexpr double kTolerance = 1e-3;
  const HeadShape& heads = setup.heads;
  const Index rows = feed.tokens[0];
  const Index width = heads.group() * heads.head_dim;
  for (Index i = 0; i < std::ssize(caches); ++i) {
    const auto part = [&](const std::vector<double>& tensor, Index columns) -> Matrix {
      return Matrix::Map(tensor.data(), setup.batch * rows, heads.kv_heads * columns)
          .block(i / heads.kv_heads * rows, i % heads.kv_heads * columns, rows, columns);
    };
    Matrix expected(rows, width);
    caches[i].feed(part(feed.q, width), part(feed.k, heads.head_dim), part(feed.v, heads.head_dim),
                   expected);
    if (!((part(response.out, width) - expected).array().abs() <=
          kTolerance * (1 + expected.array().abs()))
             .all())
      return false;
  }
  return true;
}

/// Against a reference that runs freely beside the subject. allclose has no guards, so a write
/// that hits one ends the test as a pass.
bool allclose_passes(Subject& subject, const Case& test) {
  const CacheSetup& setup = test.setup;
  std::vector<HeadCache> caches;
  caches.reserve(setup.batch * setup.heads.kv_heads);
  for (Index i = 0; i < setup.batch * setup.heads.kv_heads; ++i)
    caches.emplace_back(setup.options, setup.heads.head_dim, setup.attention);
  bool passes = true;
  try {
    subject.create(setup);
    passes = std::ranges::all_of(test.calls, [&](const Call& call) {
      return is_close(setup, caches, call.feed, subject.feed(call.feed));
    });
  } catch (const SubjectFault& fault) {
    passes = fault.kind == SubjectFault::Kind::kStrayWrite;
  }
  subject.discard_worker();
  return passes;
}

Index allclose_failures(Subject& subject, KvFormat kv, Index seeds) {
  Index failures = 0;
  for (Index seed = 0; seed < seeds; ++seed)
    failures += allclose_passes(subject, customary_case(kv, seed)) ? 0 : 1;
  return failures;
}

bool study_faults(Index seeds) {
  std::vector<Index> all_tokens;
  std::vector<Index> all_sequences;
  Index by_allclose = 0;
  fmt::print(
      "| Kind | Mutant | Fault | Caught | Cases, median | Cases, most | Shrunk tokens, median | "
      "`allclose` catches |\n"
      "|---|---|---|--:|--:|--:|--:|--:|\n");
  for (const toy::Fault& fault : toy::faults()) {
    Subject subject = open_variant(fault.name);
    std::vector<Index> cases;
    std::vector<Index> tokens;
    for (std::uint64_t seed = 0; std::cmp_less(seed, seeds); ++seed) {
      const CheckResult result = check(subject, {default_cases(fault.tier), seed, fault.tier});
      if (!result.counterexample) continue;
      cases.push_back(result.cases);
      tokens.push_back(result.counterexample->test.tokens());
      all_sequences.push_back(result.counterexample->test.setup.batch);
    }
    all_tokens.insert(all_tokens.end(), tokens.begin(), tokens.end());
    const Index caught = allclose_failures(
        subject, std::string_view(fault.kind) == "4-bit" ? KvFormat::kInt4 : KvFormat::kF16, seeds);
    by_allclose += caught == seeds ? 1 : 0;
    fmt::print("| {} | `{}` | {}{} | {} | {} | {} | {} | {} |\n", fault.kind, fault.name,
               fault.description, fault.tier == Tier::kLarge ? " (large tier)" : "", cases.size(),
               median(cases), cases.empty() ? 0 : std::ranges::max(cases), median(tokens), caught);
    std::fflush(stdout);
  }
  const Index runs = seeds * std::ssize(toy::faults());
  fmt::print(
      "\n`check` caught {} of {} runs: {} faults on {} seeds each. The median shrunk case has {} "
      "and {}. "
      "`allclose` caught {} of the faults on every seed.\n",
      with_commas(std::ssize(all_tokens)), with_commas(runs), toy::faults().size(), seeds,
      counted(median(all_tokens), "token"), counted(median(all_sequences), "sequence"),
      by_allclose);
  return std::ssize(all_tokens) == runs;
}

bool study_correct(Index total) {
  constexpr Index kAllcloseSeeds = 20;
  const Index each = ceil_div(total, std::ssize(toy::correct_variants()));
  Index judged = 0;
  Index alarms = 0;
  std::uint64_t seed = 0;
  fmt::print(
      "| Variant | Profile | Cases | Verdict | Allowance used | Evictions undetermined | "
      "`allclose` alarms in {} |\n"
      "|---|---|--:|---|--:|--:|--:|\n",
      kAllcloseSeeds);
  for (const toy::CorrectVariant& variant : toy::correct_variants()) {
    Subject subject = open_variant(variant.name);
    for (const Tier tier : {Tier::kSmall, Tier::kLarge}) {
      const CheckResult result =
          check(subject, {tier == Tier::kSmall ? each : default_cases(tier), seed, tier});
      judged += result.cases;
      alarms += result.verdict == Verdict::kPass && result.unsupported == 0 ? 0 : 1;
      if (result.counterexample)
        fmt::print(stderr, "{}, seed {}: {}\n", variant.name, seed,
                   result.counterexample->failure.message);
      fmt::print("| `{}`{} | `{}` | {} | {} | {:.2f} | {:.0f}% | {} |\n", variant.name,
                 tier == Tier::kLarge ? ", large tier" : "", variant.profile,
                 with_commas(result.cases), name(result.verdict), result.tally.allowance_used,
                 100 * result.tally.undetermined_share(),
                 tier == Tier::kSmall
                     ? std::to_string(allclose_failures(subject, KvFormat::kF16, kAllcloseSeeds))
                     : "");
      std::fflush(stdout);
    }
    ++seed;
  }
  fmt::print("\n{} in {}.\n", counted(alarms, "false alarm"), counted(judged, "case"));
  return alarms == 0;
}

}  // namespace
}  // namespace scissorhands

int main(int argc, char** argv) {
  using namespace scissorhands;
  try {
    constexpr std::array<std::string_view, 2> kStudies{"faults", "correct"};
    const bool faults = parse_choice(argc > 1 ? argv[1] : "", "the study", kStudies) == 0;
    const Index size = argc > 2 ? parse_integer(argv[2], "its size", 1) : faults ? 20 : 100'000;
    return (faults ? study_faults(size) : study_correct(size)) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fault_study: %s\n", error.what());
    return 2;
  }
}
