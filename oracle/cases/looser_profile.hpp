// Tells a subject that declared too little from one that is wrong.
#pragma once

#include "oracle/cases/check.hpp"
#include "oracle/contract/trace.hpp"

namespace scissorhands {

/// The narrowest of the usual profiles, wider than the subject's own, under which it passes
/// `example` and also every case of `request`, if there is one. Nothing if none does.
std::optional<std::string> looser_profile(Subject& subject, const Counterexample& example,
                                          const std::optional<CheckRequest>& request,
                                          const Progress& progress = no_progress);

/// The same for a trace that has failed with `failure`.
std::optional<std::string> looser_profile(Trace trace, const Failure& failure);

}  // namespace scissorhands
