#include "oracle/cli/flags/virtual_flags.hpp"

#include "oracle/host/virtual_gpu.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {

Option virtual_gpu_option() {
  return {"virtual-gpu", "CARD", "run CUDA and Triton kernels on a virtual a100 or h100"};
}

std::string read_virtual_card(const Invocation& call) {
  return std::string(
      kVirtualCards[parse_choice(call.text("virtual-gpu"), "--virtual-gpu", kVirtualCards)]);
}

std::chrono::duration<double> read_timeout(const Invocation& call) {
  const double timeout = call.real("timeout");
  if (timeout <= 0 || timeout > 1e6) {
    throw InputError("--timeout: must be above 0 and at most 1000000 seconds");
  }
  return std::chrono::duration<double>(timeout);
}

}  // namespace scissorhands
