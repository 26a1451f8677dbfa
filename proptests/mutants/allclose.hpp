// The customary test of a cache kernel, which the study sets beside `check`.
#pragma once

#include "oracle/subjects/subject.hpp"

namespace scissorhands {

/// On how many of the first `seeds` seeds the subject fails it.
Index allclose_failures(Subject& subject, KvFormat kv, Index seeds);

}  // namespace scissorhands
