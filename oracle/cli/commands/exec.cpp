#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "oracle/cli/commands/commands.hpp"
#include "oracle/cli/flags/virtual_flags.hpp"
#include "oracle/host/installation.hpp"
#include "oracle/host/virtual_gpu.hpp"
#include "oracle/worker/stand_ins.hpp"
#include "reference/base/environment.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/parallel.hpp"

namespace scissorhands {
namespace {

/// As a shell finds it.
Path find_program(const std::string& name) {
  const auto can_run = [](const Path& file) {
    std::error_code missing;
    return std::filesystem::is_regular_file(file, missing) && ::access(file.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) {
    if (can_run(name)) return name;
    throw InputError("{} is not a program that can be run", quote(name));
  }
  for (const Path folder : split(environment("PATH"), ":")) {
    if (can_run(folder / name)) return folder / name;
  }
  throw InputError("{} is not a program on the PATH{}", quote(name),
                   can_run(name) ? "; for the one in this folder, put ./ before its name" : "");
}

/// LD_PRELOAD has no escapes. So a folder with a character that means something there is named by
/// a descriptor, which stays open in the program.
Path preloadable(const Path& folder) {
  if (folder.string().find_first_of(" :$") == std::string::npos) return folder;
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY);
  if (descriptor < 0) throw Unavailable("{}: {}", folder.string(), last_system_error());
  return "/proc" / std::filesystem::read_symlink("/proc/self") / "fd" / std::to_string(descriptor);
}

Exit run(Invocation& call) {
  if (call.has("json")) throw InputError("--json: exec prints nothing but the program's output");
  EnvironmentChanges changes =
      with_virtual_gpu(read_virtual_card(call), thread_count(), read_timeout(call));
  changes["SCISSORHANDS_VIRTUAL_SEED"] = std::to_string(call.seed());
  changes["SCISSORHANDS_VIRTUAL_PRINT"] = "1";

  const Path program = find_program(call.operand());
  const StandIns stand_ins(library_file("virtual"));
  stand_ins.admit(program);

  // A preloaded library answers to its soname, whereas LD_LIBRARY_PATH would lose to an rpath.
  const Path folder = preloadable(library_file("virtual"));
  std::string preload = environment("LD_PRELOAD");
  for (const std::string& name : stand_ins.names()) preload += ' ' + (folder / name).string();
  changes["LD_PRELOAD"] = trim(preload);

  std::signal(SIGXFSZ, SIG_DFL);  // this program ignores it, and would pass that on
  become(program, call.operands(), changes);
}

}  // namespace

Command exec_command() {
  return {.name = "exec",
          .summary = "Run a program that is linked with nvcc -cudart shared on a virtual GPU",
          .operand = "-- PROGRAM ARGS...",
          .options = {virtual_gpu_option(),
                      {"timeout", "SECONDS",
                       "a block hangs after 2^25 warp instructions for each second", "30"}},
          .example = "scissorhands exec --virtual-gpu h100 -- ./my_test --size 64",
          .run = run};
}

}  // namespace scissorhands
