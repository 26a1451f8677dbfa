#include "oracle/cli/program.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <new>

#include "oracle/cli/standard_streams.hpp"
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

std::string subject_option(const Invocation& call) {
  return call.has("device") ? "device" : "subject";
}

/// Adds the ways to do without a device.
std::string with_advice(const Invocation& call, std::string reason) {
  if (call.has("virtual-gpu")) return reason;
  if (reason.find("--virtual-gpu") == std::string::npos)
    reason += "; --virtual-gpu h100 or a100 runs CUDA and Triton kernels without a GPU";
  if (const std::string option = subject_option(call); call.text(option) == "cuda")
    reason += fmt::format("; --{} emulated runs the kernels on the CPU", option);
  return reason;
}

Exit not_run(Invocation& call, const Command& command, const std::string& reason) {
  const std::string option = subject_option(call);
  const bool is_virtual = call.has("virtual-gpu");
  Section section{.verdict = Verdict::kNotRun,
                  .headline = reason,
                  .json = {{"verdict", name(Verdict::kNotRun)},
                           {option, call.text(option)},
                           {"virtual_gpu", is_virtual ? Json(call.text("virtual-gpu")) : Json()},
                           {"reason", reason},
                           {"cases", 0},
                           {"failures", Json::array({})}}};
  add_notes(section, {});
  if (call.has("json")) call.note(reason);
  return conclude(call, section, command.name);
}

Exit answer_with(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw InputError("{}", describe_output_failure());
  return Exit::kDone;
}

Exit run(const Command& command, Invocation& call) {
  if (call.has("help")) return answer_with(help_of(command));
  call.seed();  // refused now, and not once the work is done
  if (call.has("threads"))
    set_thread_count(static_cast<int>(call.integer("threads", 1, kMostThreads)));
  try {
    return command.run(call);
  } catch (const NoDevice& absence) {
    return not_run(call, command, with_advice(call, absence.what()));
  } catch (const Obstacle& obstacle) {
    return not_run(call, command, obstacle.what());
  }
}

Exit dispatch(const std::vector<Command>& commands, const std::vector<std::string>& arguments) {
  const std::string first = arguments.empty() ? "--help" : arguments.front();
  if (first == "--help" || first == "-h" || first == "help") return answer_with(overview(commands));
  if (first == "--version") return answer_with(fmt::format("scissorhands {}\n", version()));
  const auto command = std::ranges::find(commands, first, &Command::name);
  if (command == commands.end())
    throw InputError("{} is not a command; see '{} --help'", quote(first), typed_name());
  Invocation call(*command, {arguments.begin() + 1, arguments.end()});
  const Exit exit = run(*command, call);
  if (!call.output_failure()) return exit;
  // A result that was not delivered is no success, but a failure keeps its own code.
  call.note("scissorhands: " + *call.output_failure());
  return exit == Exit::kDone ? Exit::kBadInput : exit;
}

int complain(std::string_view message, Exit code) {
  std::fputs(("scissorhands: " + printable(message) + '\n').c_str(), stderr);
  return static_cast<int>(code);
}

}  // namespace

int run_program(std::initializer_list<Command (*)()> commands, int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on the size of files is then an error like a full disk
  try {
    guard_standard_streams();
    std::vector<Command> described;
    for (const auto describe : commands) described.push_back(describe());
    return static_cast<int>(dispatch(described, {argv + 1, argv + argc}));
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
