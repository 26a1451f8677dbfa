// How far a verdict reaches: the largest sizes that were judged, and the features that they had.
#pragma once

#include <set>
#include <string>

#include "oracle/contract/roles.hpp"
#include "oracle/contract/setup.hpp"

namespace scissorhands {

struct Reach {
  /// Each is the largest of its own, so no one case need have had them all.
  Index rows = 0;
  Index kv_heads = 0;
  Index group = 0;
  Index head_dim = 0;
  Index tokens = 0;                 ///< in one row, or in one sequence of a whole cache
  Index pages = 0;                  ///< in a pool
  std::set<std::string> exercised;  ///< by the keyword that declares each feature

  Reach& operator+=(const Reach& other);
  /// Takes in the heads and the options of a setup that was judged with this many rows.
  void add(const CacheSetup& setup, Index judged_rows);
  void note(const char* keyword, bool was_exercised);

  /// Each begins with the keyword that turns a feature on, and then says what no case had.
  std::vector<std::string> not_exercised(Role role, std::string_view policy) const;
};

struct ReachSize {
  const char* name;
  Index Reach::* member;
};
inline constexpr std::array<ReachSize, 6> kReachSizes{{{"rows", &Reach::rows},
                                                       {"kv_heads", &Reach::kv_heads},
                                                       {"group", &Reach::group},
                                                       {"head_dim", &Reach::head_dim},
                                                       {"tokens", &Reach::tokens},
                                                       {"pages", &Reach::pages}}};

}  // namespace scissorhands
