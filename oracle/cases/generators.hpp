// What `check` tries. The generators know what a subject supports, and nothing of its faults.
#pragma once

#include "oracle/cases/covering.hpp"
#include "oracle/cases/model_shape.hpp"
#include "oracle/cases/plan.hpp"
#include "oracle/cases/tier.hpp"
#include "oracle/cases/work.hpp"

namespace scissorhands {

/// The cases of one run. It keeps a reference to the support, and serves one thread at a time.
class Generator {
 public:
  /// Throws Unsupported if the subject does not take the shape of the model `like`.
  Generator(const Support& support, const Profile& profile, Tier tier, std::uint64_t seed,
            const std::optional<ModelShape>& like = std::nullopt);

  /// It depends only on the index and on the arguments above. Sizes and features come early, and
  /// between small cases, so that any short run is a broad one.
  Plan plan(Index index) const;

 private:
  /// Recipes in which every two levels of some factors meet.
  struct Recipes {
    Factors factors;
    double usual_work;
    Covering covering;
  };

  Recipes cover(const Factors& factors, const WorkLimits& limits) const;
  /// These work only inside rc::gen::exec.
  Plan draw(Index index) const;
  Plan draw_covering(const Recipes& recipes, Index turn) const;
  Plan draw_small(Index turn) const;

  const Support& support_;
  Profile profile_;
  Tier tier_;
  std::uint64_t seed_;
  Recipes recipes_;
  std::optional<Recipes> served_, like_model_;
  Factors features_;
};

}  // namespace scissorhands
