// A child program that turns one text into another.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace scissorhands {

struct Filtered {
  std::string output;
  std::string end;  ///< as Process::wait gives it: empty for a clean exit
};

/// Runs it on `input`, and kills it after `patience`. Throws Unavailable if it cannot be started.
Filtered run_filter(const std::vector<std::string>& arguments, std::string_view input,
                    std::chrono::milliseconds patience);

}  // namespace scissorhands
