#include "oracle/report/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "oracle/report/table.hpp"

namespace scissorhands {

ProgressBar::ProgressBar() : on_terminal_(::isatty(STDERR_FILENO) != 0) {}

Progress ProgressBar::callback() {
  return [this](std::string_view job, Index done, Index total) { update(job, done, total); };
}

void ProgressBar::clear() {
  if (drawn_) std::fputs("\r\x1B[K", stderr);
  drawn_ = false;
}

void ProgressBar::update(std::string_view job, Index done, Index total) {
  using std::chrono::milliseconds;
  constexpr std::size_t kCells = 24;
  const Clock::time_point now = Clock::now();
  if (job != job_ || done < first_done_) {
    job_ = job;
    first_done_ = done;
    started_ = shown_ = now;
  }
  if (done >= total) {
    clear();
    job_.clear();
    return;
  }
  if (done == first_done_ || now - shown_ < milliseconds(on_terminal_ ? 100 : 10'000)) return;
  shown_ = now;
  const double share = static_cast<double>(done) / static_cast<double>(total);
  const auto left =
      std::lround(std::chrono::duration<double>(now - started_).count() *
                  static_cast<double>(total - done) / static_cast<double>(done - first_done_));
  const std::string state =
      fmt::format("{:.0f}%, {}:{:02} left", 100 * share, left / 60, left % 60);
  if (on_terminal_) {
    const std::string bar(static_cast<std::size_t>(share * kCells), '#');
    std::fputs(
        fmt::format("\r\x1B[K{:.34} [{:<{}}] {}", printable(job), bar, kCells, state).c_str(),
        stderr);
    drawn_ = true;
  } else {
    // fmt::print would throw, and so end the run, if standard error has lost its reader.
    std::fputs(fmt::format("{}: {}\n", printable(job), state).c_str(), stderr);
  }
}

}  // namespace scissorhands
