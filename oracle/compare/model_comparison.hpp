// A subject's whole decoder against the oracle.
#pragma once

#include "oracle/compare/comparison.hpp"
#include "reference/checkpoint/model_files.hpp"

namespace scissorhands {

/// The subject runs the model, in chunks and single steps by turns. Every stage of every step is
/// judged, with the scores and the sampling, and the drift is measured.
Comparison compare_model(Subject& subject, const ModelFiles& files, const Checkpoint& model,
                         std::span<const Window> windows, const ComparisonRequest& request,
                         const Progress& progress = no_progress);

}  // namespace scissorhands
