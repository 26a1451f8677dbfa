#include "oracle/cli/program.hpp"

#include <algorithm>
#include <csignal>
#include <new>

#include "oracle/cli/verdict_output.hpp"
#include "oracle/host/installation.hpp"
#include "oracle/subjects/subject.hpp"
#include "reference/base/parallel.hpp"

namespace scissorhands {
namespace {

constexpr Index kMostThreads = 1024;

std::string overview(const std::vector<Command>& commands) {
  Table table;
  for (const Command& command : commands) table.rows.push_back({command.name, command.summary});
  return fmt::format(
      "Usage: scissorhands COMMAND [options]\n\n"
      "A float64 oracle for KV-cache compression kernels.\n\nCommands:\n{}\n"
      "'scissorhands COMMAND --help' lists a command's options.\n\n"
      "Example:\n  scissorhands demo\n",
      to_text(table));
}

Exit run(const Command& command, const std::vector<std::string>& arguments) {
  Invocation call(command, arguments);
  if (call.has("help")) {
    fmt::print("{}", help_of(command));
    return Exit::kDone;
  }
  call.seed();  // refused now, and not once the work is done
  if (call.has("threads"))
    set_thread_count(static_cast<int>(call.integer("threads", 1, kMostThreads)));
  try {
    return command.run(call);
  } catch (const NoDevice& absence) {
    const std::string option = call.has("device") ? "device" : "subject";
    std::string headline = absence.what();
    if (call.text(option) == "cuda")
      headline += fmt::format("; --{} emulated runs the kernels on the CPU", option);
    if (call.has("json")) call.note(headline);
    return conclude(call,
                    {.verdict = Verdict::kNotRun,
                     .headline = headline,
                     .json = {{"verdict", name(Verdict::kNotRun)},
                              {option, call.text(option)},
                              {"reason", absence.what()},
                              {"cases", 0},
                              {"failures", Json::array({})}}},
                    command.name);
  }
}

Exit dispatch(const std::vector<Command>& commands, const std::vector<std::string>& arguments) {
  const std::string first = arguments.empty() ? "--help" : arguments.front();
  if (first == "--help" || first == "-h" || first == "help") {
    fmt::print("{}", overview(commands));
    return Exit::kDone;
  }
  if (first == "--version") {
    fmt::print("scissorhands {}\n", version());
    return Exit::kDone;
  }
  const auto command = std::ranges::find(commands, first, &Command::name);
  if (command == commands.end())
    throw InputError("{} is not a command; see '{} --help'", quote(first), typed_name());
  return run(*command, {arguments.begin() + 1, arguments.end()});
}

int complain(std::string_view message, Exit code) {
  std::fputs(("scissorhands: " + printable(message) + '\n').c_str(), stderr);
  return static_cast<int>(code);
}

}  // namespace

int run_program(std::initializer_list<Command (*)()> commands, int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on the size of files is then an error like a full disk
  try {
    std::vector<Command> described;
    for (const auto describe : commands) described.push_back(describe());
    const Exit exit = dispatch(described, {argv + 1, argv + argc});
    if (std::fflush(stdout) != 0)
      throw InputError("standard output cannot be written: {}", last_system_error());
    return static_cast<int>(exit);
  } catch (const InputError& error) {
    return complain(error.what(), Exit::kBadInput);
  } catch (const std::filesystem::filesystem_error& error) {
    return complain(error.what(), Exit::kBadInput);
  } catch (const SubjectFault& fault) {
    return complain(fault.what(), Exit::kFailed);
  } catch (const std::bad_alloc&) {
    return complain("out of memory; use fewer tokens or a smaller model", Exit::kNotRun);
  } catch (const std::exception& error) {
    return complain(error.what(), Exit::kNotRun);
  }
}

}  // namespace scissorhands
