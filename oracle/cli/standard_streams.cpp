#include "oracle/cli/standard_streams.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "reference/base/errors.hpp"
#include "reference/base/files.hpp"

namespace scissorhands {
namespace {

/// A new file gets the lowest free descriptor. If that were a stream's, what is printed would land
/// in a results file or in a worker's socket.
void occupy_if_closed(int stream, const char* device, int mode) {
  if (::fcntl(stream, F_GETFD) == -1 && ::open(device, mode) != stream)
    throw Unavailable("descriptor {} is closed, and {} cannot take its place", stream, device);
}

}  // namespace

void guard_standard_streams() {
  occupy_if_closed(STDIN_FILENO, "/dev/null", O_RDONLY);
  occupy_if_closed(STDOUT_FILENO, "/dev/full", O_RDONLY);  // so that a write still fails
  occupy_if_closed(STDERR_FILENO, "/dev/null", O_WRONLY);
  // Unlike SIG_IGN, a handler is not passed on to the programs that this one starts.
  std::signal(SIGPIPE, [](int /*signal*/) {});
}

std::string describe_output_failure() {
  return "standard output cannot be written: " + last_system_error();
}

}  // namespace scissorhands
