// Tells one set of weights from another, so that a run resumes only on its own model.
#pragma once

#include "oracle/runs/fingerprint.hpp"
#include "reference/checkpoint/checkpoint.hpp"

namespace scissorhands {

/// Adds three rows of each weight, which any training would change. All of them would take minutes.
void add_weights(Fingerprint& fingerprint, Checkpoint model);

}  // namespace scissorhands
