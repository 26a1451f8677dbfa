// A recorded run of one sequence in one layer, or recorded calls of attention.
#pragma once

#include "oracle/contract/calls.hpp"

namespace scissorhands {

struct Trace {
  std::string source;  ///< names it in errors
  CacheSetup setup;
  FloatType output_type = FloatType::kF16;
  std::string profile;
  Index steps = 0;
  std::vector<double> q, k, v, out;
  std::vector<double> dropped_at;  ///< [steps, Hkv]: the step, from 1, or 0 for never
  SideTensors stored_k, stored_v;

  /// A trace of calls has these in place of all from `steps` on.
  Conventions conventions;
  std::vector<AttentionCall> calls;
  std::vector<AttentionAnswer> answers;
};

}  // namespace scissorhands
