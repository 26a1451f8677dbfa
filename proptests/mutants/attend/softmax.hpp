// Turns one query head's logits into its answer.
#pragma once

#include "proptests/mutants/attend/parts.hpp"

namespace scissorhands::toy::attend {

struct Problem {
  const Parts& parts;
  Formats formats;
  std::span<const float> logits;
  std::optional<float> sink;
  Index value_dim;
  const float* values;        ///< a row for each logit
  const float* value_scales;  ///< to fold into each weight, or null
};

Answer softmax(const Problem& problem);

}  // namespace scissorhands::toy::attend
