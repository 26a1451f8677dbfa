// Progress on standard error.
#pragma once

#include <chrono>
#include <string>

#include "reference/base/types.hpp"

namespace scissorhands {

/// On a terminal, a bar with the time left. Elsewhere, a line now and then.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// A callback that updates this bar, and so must not outlive it.
  Progress callback();
  /// Call before printing anything else.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;
  void update(std::string_view job, Index done, Index total);

  bool on_terminal_;
  bool drawn_ = false;
  std::string job_;
  Index first_done_ = 0;
  Clock::time_point started_, shown_;
};

}  // namespace scissorhands
