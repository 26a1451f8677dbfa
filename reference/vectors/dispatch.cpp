// Chooses among the kernels of each width by what the processor has.
#include <vector>

#include "reference/base/environment.hpp"
#include "reference/base/parse.hpp"
#include "reference/vectors/kernels.hpp"

namespace scissorhands {

namespace plain {
extern const VectorKernels kKernels;
}
namespace avx2 {
extern const VectorKernels kKernels;
}
namespace avx512 {
extern const VectorKernels kKernels;
}

std::span<const VectorKernels* const> runnable_kernels() {
  static const std::vector<const VectorKernels*> kRunnable = [] {
    std::vector<const VectorKernels*> all{&plain::kKernels};
#ifdef __x86_64__
    // Every processor with AVX2 also converts 16-bit floats.
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return all;
    all.push_back(&avx2::kKernels);
    if (__builtin_cpu_supports("avx512f")) all.push_back(&avx512::kKernels);
#endif
    return all;
  }();
  return kRunnable;
}

const VectorKernels& vector_kernels() {
  static const VectorKernels* const kChosen = [] {
    const auto runnable = runnable_kernels();
    const std::string wanted = environment("SCISSORHANDS_VECTORS");
    if (wanted.empty()) return runnable.back();
    std::vector<std::string_view> names;
    names.reserve(runnable.size());
    for (const VectorKernels* kernels : runnable) names.emplace_back(kernels->name);
    return runnable[parse_choice(wanted, "SCISSORHANDS_VECTORS, on this processor", names)];
  }();
  return *kChosen;
}

}  // namespace scissorhands
