#include "proptests/mutants/allclose.hpp"

#include <algorithm>

#include "oracle/cases/plan.hpp"
#include "reference/cache/head_cache.hpp"

namespace scissorhands {
namespace {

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

}  // namespace

Index allclose_failures(Subject& subject, KvFormat kv, Index seeds) {
  Index failures = 0;
  for (Index seed = 0; seed < seeds; ++seed)
    failures += allclose_passes(subject, customary_case(kv, seed)) ? 0 : 1;
  return failures;
}

}  // namespace scissorhands
