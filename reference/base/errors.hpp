// The ways in which a request can end without a result.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace scissorhands {

/// Wrong usage or bad input. The message names the file or option, the cause and the mend.
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The request is sound but cannot run here: no device, no network, no room on the disk.
class Unavailable : public std::runtime_error {
 public:
  template <class... Args>
  explicit Unavailable(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Nothing can be judged: the subject declined, or the inputs lie outside the bound's domain.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace scissorhands
