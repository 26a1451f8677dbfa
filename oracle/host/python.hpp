// The Python that runs the product's scripts.
#pragma once

#include <string>
#include <vector>

#include "reference/base/environment.hpp"

namespace scissorhands {

/// The one that the user's own code runs in.
inline std::string users_python() { return environment("SCISSORHANDS_PYTHON", "python3"); }

/// Those to try, in order, for a script that imports none of the user's code. The system's has the
/// Debian packages that we depend on, even while a virtual environment hides it.
inline std::vector<std::string> pythons_to_try() {
  if (!environment("SCISSORHANDS_PYTHON").empty()) return {users_python()};
  return {users_python(), "/usr/bin/python3"};
}

}  // namespace scissorhands
