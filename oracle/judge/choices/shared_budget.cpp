#include "oracle/judge/choices/shared_budget.hpp"

#include <algorithm>

namespace scissorhands {

// Within a head the kept tokens must be the best. A head that kept only `safe` may owe them all to
// that guarantee. In any other head the worst kept token won against every dropped token of the
// layer, and so did all that the head kept.
Admissibility test_shared_budget(const std::vector<std::vector<Candidate>>& heads, Index safe) {
  bool is_determined = true;
  std::vector<Candidate> contenders;
  for (const std::vector<Candidate>& head : heads) {
    const Admissibility within = test_admissibility(head, TieOrder::kFree);
    if (!within.admissible) return within;
    is_determined = is_determined && within.determined;
    const bool competed = std::ranges::count(head, false, &Candidate::dropped) > safe;
    std::ranges::copy_if(head, std::back_inserter(contenders),
                         [&](const Candidate& token) { return token.dropped || competed; });
  }
  Admissibility across = test_admissibility(contenders, TieOrder::kFree);
  across.determined = across.determined && is_determined;
  return across;
}

}  // namespace scissorhands
