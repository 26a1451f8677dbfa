// The answer to "is it right?", for a kernel and for a theorem alike.
#pragma once

#include <array>
#include <string_view>

namespace scissorhands {

enum class Verdict { kPass, kFail, kUnsupported, kNotRun };
inline constexpr std::array<std::string_view, 4> kVerdictNames{"pass", "fail", "unsupported",
                                                               "not run"};

constexpr std::string_view name(Verdict verdict) {
  return kVerdictNames[static_cast<std::size_t>(verdict)];
}

}  // namespace scissorhands
