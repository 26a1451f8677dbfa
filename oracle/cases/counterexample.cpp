#include "oracle/cases/counterexample.hpp"

#include <rapidcheck.h>

#include "oracle/cases/shrinking.hpp"
#include "oracle/cases/work.hpp"

namespace scissorhands {
namespace {

// Shrinking stops after this much work.
constexpr double kShrinkingWork = 4e10;
constexpr double kWorkOfStarting = 2e7;
// Beside the virtual GPU, even the hurried limit on the clock is long.
constexpr Seconds kTimeForVirtualHang{60};

Plan shrink(Subject& subject, const Plan& plan, const Failure& failure,
            std::optional<Seconds> time_limit) {
  const bool is_hang = failure.kind == Failure::Kind::kHang;
  subject.limits().hurry(is_hang);
  if (is_hang && subject.info().virtual_gpu && !time_limit) time_limit = kTimeForVirtualHang;
  const Deadline deadline(time_limit);
  double work = 0;
  const auto is_over = [&] { return work > kShrinkingWork || deadline.has_passed(); };
  const auto tree = rc::shrinkable::shrinkRecur(plan, [&](const Plan& parent) {
    return rc::seq::fromContainer(simpler_plans(parent, subject.info().support));
  });
  Plan smallest = rc::shrinkable::findLocalMin(tree, [&](const Plan& candidate) {
                    if (is_over()) return false;
                    work += kWorkOfStarting + work_of(candidate);
                    const Outcome outcome = run_case(subject, build_case(candidate));
                    return outcome.failure && outcome.failure->kind == failure.kind;
                  }).first;
  subject.limits().hurry(false);
  return smallest;
}

/// True if a subject that reported an error passes the same calls with a common shape or type.
bool passes_in_usual_shape(Subject& subject, Plan plan, const Failure& failure) {
  const Support& support = subject.info().support;
  if (failure.kind != Failure::Kind::kError || support.limits_head_dim) return false;
  for (const FloatType type : support.types) {
    for (const Index dim : {64, 128}) {
      CacheSetup& setup = plan.setup;
      setup.type = type;
      if (!is_quantised(setup.options.kv)) setup.options.kv = kv_format_of(type);
      setup.heads = {setup.heads.kv_heads * (support.groups.empty() ? 1 : support.groups.front()),
                     setup.heads.kv_heads, dim};
      setup.attention.scale = usual_scale(dim);
      make_valid(plan, support);
      if (!support.objection(setup) &&
          run_case(subject, build_case(plan)).verdict == Verdict::kPass)
        return true;
    }
  }
  return false;
}

}  // namespace

bool passes_without_poison(Subject& subject, Case test, const Failure& failure) {
  if (!subject.info().has_poisoned_slots() || test.setup.fill == 0 || !failure.actual) return false;
  test.setup.fill = 0;
  return run_case(subject, test).verdict == Verdict::kPass;
}

Counterexample investigate(Subject& subject, const Plan& plan, const Failure& failure,
                           const CheckRequest& request) {
  const Plan smallest = request.shrink ? shrink(subject, plan, failure, request.time_limit) : plan;
  Counterexample example{.failure = failure, .original_tokens = plan.tokens()};
  // Shrinking may have leant on a short time limit, or on what earlier calls left in the worker.
  for (const Plan* candidate : {&smallest, &plan}) {
    example.test = build_case(*candidate);
    const bool is_fresh = subject.renew_worker();
    const Outcome outcome = run_case(subject, example.test);
    if (const std::optional<Failure>& again = outcome.failure) {
      example.failure = *again;
      if (request.shrink && candidate != &plan)
        example.as_found = [plan] { return build_case(plan); };
      example.repeats = is_fresh ? std::optional(true) : std::nullopt;
      example.passes_without_poison = passes_without_poison(subject, example.test, *again);
      example.passes_in_usual_shape = passes_in_usual_shape(subject, *candidate, *again);
      return example;
    }
    if (candidate == &plan && outcome.verdict == Verdict::kPass) example.repeats = false;
  }
  return example;
}

}  // namespace scissorhands
