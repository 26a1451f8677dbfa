// Stands between the oracle and a worker, so that nothing which a subject starts outlives it. When
// the worker or the oracle ends, the keeper kills every descendant and then ends as the worker did.
// A forked child holds the worker's socket open, so without this a crash would look like a hang.
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "oracle/worker/channel.hpp"

namespace scissorhands {
namespace {

/// Zero if the process has gone. `folder` is its entry in /proc.
pid_t parent_of(const std::filesystem::path& folder) {
  std::string line;
  std::getline(std::ifstream(folder / "stat"), line, '\0');
  // The program's name stands in brackets and may hold anything. The state and the parent follow.
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  char state = 0;
  pid_t parent = 0;
  rest >> state >> parent;
  return parent;
}

/// The children of a killed process become this one's, so each round reaches one more generation.
void kill_descendants() {
  while (::waitpid(-1, nullptr, WNOHANG) >= 0) {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
      pid_t process = 0;
      std::istringstream(entry.path().filename()) >> process;
      if (process > 0 && parent_of(entry.path()) == ::getpid()) ::kill(process, SIGKILL);
    }
  }
}

/// The worker's status, once it has ended by itself or has been killed on one of `signals`.
int wait_for_worker(pid_t worker, const sigset_t& signals) {
  int status = 0;
  while (::waitpid(worker, &status, WNOHANG) == 0) {
    const int received = ::sigwaitinfo(&signals, nullptr);
    if (received > 0 && received != SIGCHLD) ::kill(worker, SIGKILL);
  }
  return status;
}

/// Returns an error number, or zero. The worker gets `mask` as its blocked signals.
int start_worker(pid_t& worker, char** command, const sigset_t& mask) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = ::posix_spawnp(&worker, command[0], nullptr, &attributes, command, environ);
  posix_spawnattr_destroy(&attributes);
  return error;
}

int keep(char** command) {
  sigset_t signals;
  sigset_t usual_mask;
  ::sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    // A run under nohup, or in a script's background, is meant to survive what it ignores.
    const bool is_ignored = std::signal(signal, SIG_DFL) == SIG_IGN;
    if (is_ignored && signal != SIGCHLD && signal != SIGTERM) {
      std::signal(signal, SIG_IGN);
    } else {
      ::sigaddset(&signals, signal);
    }
  }
  ::sigprocmask(SIG_BLOCK, &signals, &usual_mask);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const rlimit no_core_files{};  // shrinking a crash repeats it many times
  ::setrlimit(RLIMIT_CORE, &no_core_files);

  pid_t worker = 0;
  if (const int error = start_worker(worker, command, usual_mask); error != 0) {
    Channel(Descriptor(kWorkerDescriptor))
        .send(
            {{"status", "not started"},
             {"message", std::string(command[0]) + " cannot be started: " + std::strerror(error)}});
    return 0;
  }
  ::close(kWorkerDescriptor);
  const int status = wait_for_worker(worker, signals);
  kill_descendants();
  if (WIFSIGNALED(status)) {
    std::signal(WTERMSIG(status), SIG_DFL);
    ::sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(WTERMSIG(status));
  }
  return WEXITSTATUS(status);
}

}  // namespace
}  // namespace scissorhands

int main(int argc, char** argv) {
  if (argc > 1) return scissorhands::keep(argv + 1);
  std::fputs("usage: keeper WORKER ARGUMENT... (scissorhands starts this program itself)\n",
             stderr);
  return 2;
}
