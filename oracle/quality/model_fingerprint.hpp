// Tells one set of weights from another, so that a run resumes only on its own model.
#pragma once

#include "oracle/runs/fingerprint.hpp"
#include "reference/checkpoint/checkpoint.hpp"

namespace scissorhands {

/// Sets the fingerprint's digest of every byte of the weights. It also adds three rows of each to
/// the fingerprint itself, which is all that the oldest results files know of their model.
void add_weights(Fingerprint& fingerprint, Checkpoint model);

}  // namespace scissorhands
