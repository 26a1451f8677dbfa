// The virtual GPU, as the oracle sets it up for another process.
#pragma once

#include <array>
#include <chrono>
#include <string>
#include <string_view>

#include "oracle/host/process.hpp"
#include "reference/base/types.hpp"

namespace scissorhands {

inline constexpr std::array<std::string_view, 2> kVirtualCards{"a100", "h100"};

/// How many instructions a block may run in place of this time limit. The virtual GPU counts steps,
/// so that a hang does not depend on the machine.
Index virtual_steps(std::chrono::duration<double> limit);

/// Removes every setting of the virtual GPU that this process may have inherited.
EnvironmentChanges without_virtual_gpu();
EnvironmentChanges with_virtual_gpu(const std::string& card, int threads,
                                    std::chrono::duration<double> limit);

}  // namespace scissorhands
