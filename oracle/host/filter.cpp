#include "oracle/host/filter.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "oracle/host/process.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/files.hpp"

namespace scissorhands {

Filtered run_filter(const std::vector<std::string>& arguments, std::string_view input,
                    std::chrono::milliseconds patience) {
  // These are files in memory, so neither side waits for the other as it would on a full pipe.
  const Descriptor in(::memfd_create("input", MFD_CLOEXEC));
  const Descriptor out(::memfd_create("output", MFD_CLOEXEC));
  if (!out || !write_all(in.get(), input) || ::lseek(in.get(), 0, SEEK_SET) != 0)
    throw Unavailable("no room for the input of {}: {}", arguments[0], last_system_error());
  Process child(arguments, {{in.get(), STDIN_FILENO}, {out.get(), STDOUT_FILENO}});
  const std::string end = child.wait(patience);
  return {read_bytes(fmt::format("/proc/self/fd/{}", out.get())), end};
}

}  // namespace scissorhands
