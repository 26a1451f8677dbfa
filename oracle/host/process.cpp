#include "oracle/host/process.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "reference/base/errors.hpp"

namespace scissorhands {

Process::Process(const std::vector<std::string>& arguments,
                 const std::vector<Redirection>& redirections, int stop_signal)
    : stop_signal_(stop_signal) {
  std::vector<std::string> copies = arguments;
  std::vector<char*> argv;
  argv.reserve(copies.size() + 1);
  for (std::string& argument : copies) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto [ours, theirs] : redirections) {
    posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  }
  const int error = ::posix_spawnp(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw Unavailable("{} cannot be started: {}", arguments[0],
                      std::generic_category().message(error));
  }
}

Process::~Process() {
  if (pid_ == 0) return;
  ::kill(pid_, stop_signal_);
  ::waitpid(pid_, nullptr, 0);
}

std::string Process::wait(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  int status = 0;
  while (pid_ != 0 && ::waitpid(pid_, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) ::kill(pid_, stop_signal_);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  pid_ = 0;
  if (WIFSIGNALED(status)) {
    return fmt::format("was killed by signal {} ({})", WTERMSIG(status),
                       ::strsignal(WTERMSIG(status)));
  }
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace scissorhands
