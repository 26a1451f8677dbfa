// How benchmarks are shown.
#pragma once

#include "oracle/bench/benchmark.hpp"
#include "oracle/report/section.hpp"

namespace scissorhands {

Section present(const Benchmark& benchmark);

}  // namespace scissorhands
