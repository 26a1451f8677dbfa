#include "oracle/cli/command.hpp"

#include <unistd.h>

#include <algorithm>
#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <cerrno>
#include <limits>
#include <sstream>

#include "oracle/cli/standard_streams.hpp"
#include "oracle/host/installation.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

namespace po = boost::program_options;

constexpr const char* kOperand = "file";
constexpr unsigned kHelpWidth = 100;

Options all_options(const Command& command) {
  return command.options + Options{{"seed", "N", "for everything that is random", "0"},
                                   {"threads", "N", "default: one for each core"},
                                   {"json", "", "print one JSON object and nothing else"},
                                   {"help", "", "show this help"}};
}

po::options_description describe(const Options& options) {
  po::options_description description("Options", kHelpWidth, kHelpWidth / 2 + 15);
  for (const Option& option : options) {
    const std::string help = option.fallback
                                 ? fmt::format("{} (default: {})", option.help, *option.fallback)
                                 : option.help;
    if (option.value.empty()) {
      description.add_options()(option.name.c_str(), help.c_str());
    } else {
      description.add_options()(option.name.c_str(),
                                po::value<std::string>()->value_name(option.value), help.c_str());
    }
  }
  return description;
}

std::vector<po::option> parse(const Command& command, const std::vector<std::string>& arguments) {
  const po::options_description description = describe(all_options(command));
  try {
    // No abbreviations: a script that used one would break when an option is added.
    const int style = po::command_line_style::allow_long |
                      po::command_line_style::long_allow_adjacent |
                      po::command_line_style::long_allow_next;
    return po::command_line_parser(arguments).options(description).style(style).run().options;
  } catch (const po::error& error) {
    throw InputError("{}; see '{} {} --help'", error.what(), typed_name(), command.name);
  }
}

/// Every command that gives a verdict or writes a file has one of these options.
bool does_more_than_print(const Command& command) {
  return std::ranges::any_of(command.options, [](const Option& option) {
    return option.name == "out" || option.name == "junit";
  });
}

}  // namespace

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Option out_option(const std::string& what) {
  return {"out", "DIR", "where " + what, "scissorhands-out"};
}

Invocation::Invocation(const Command& command, const std::vector<std::string>& arguments)
    : command_(command) {
  const auto dashes =
      command.operand.starts_with("-- ") ? std::ranges::find(arguments, "--") : arguments.end();
  for (const po::option& option : parse(command, {arguments.begin(), dashes})) {
    const std::string value = option.value.empty() ? "true" : option.value.front();
    if (option.position_key < 0) {
      if (!values_.emplace(option.string_key, value).second)
        throw InputError("--{}: is given twice", option.string_key);
      given_.insert(option.string_key);
    } else if (value == "-h") {
      values_["help"] = "true";
    } else if (command.operand.starts_with("-- ")) {
      throw InputError("{} must follow two dashes; for example: {}", quote(value), command.example);
    } else if (command.operand.ends_with("...") ||
               (!command.operand.empty() && operands_.empty())) {
      operands_.push_back(value);
      values_[kOperand] += (operands_.size() > 1 ? " " : "") + value;
    } else {
      throw InputError("{} was not expected; see '{} {} --help'", quote(value), typed_name(),
                       command.name);
    }
  }
  if (dashes != arguments.end()) operands_.assign(dashes + 1, arguments.end());
  for (const Option& option : all_options(command)) {
    if (option.fallback) default_to(option.name, *option.fallback);
  }
}

void Invocation::warn_if_given(const std::string& option, std::string_view reason) const {
  if (was_given(option) && warned_of_.insert(option).second)
    note(fmt::format("warning: --{} has no effect: {}", option, reason));
}

const std::string& Invocation::text(const std::string& option) const {
  if (!has(option)) throw InputError("--{}: is missing; for example: {}", option, command_.example);
  return values_.at(option);
}

Index Invocation::integer(const std::string& option, Index least, Index most) const {
  return parse_integer(text(option), "--" + option, least, most);
}

std::optional<Index> Invocation::optional_integer(const std::string& option, Index least) const {
  return has(option) ? std::optional(integer(option, least)) : std::nullopt;
}

double Invocation::real(const std::string& option) const {
  return parse_real(text(option), "--" + option);
}

const std::vector<std::string>& Invocation::operands() const {
  if (operands_.empty())
    throw InputError("{} is missing; for example: {}", command_.operand, command_.example);
  return operands_;
}

std::uint64_t Invocation::seed() const {
  return integer("seed", 0, std::numeric_limits<Index>::max());
}

void Invocation::note(std::string_view message) const {
  bar_.clear();
  write_all(STDERR_FILENO, printable(message) + '\n');  // a note that is lost must not end the run
}

void Invocation::write_output(std::string_view text) {
  if (!output_failure_ && !write_all(STDOUT_FILENO, text)) {
    // The reader of a pipe has seen all that it wants. Anyone else still wants the result.
    prints_to_errors_ = errno != EPIPE;
    output_failure_ = describe_output_failure();
    if (!does_more_than_print(command_)) throw InputError("{}", *output_failure_);
  }
  if (prints_to_errors_) write_all(STDERR_FILENO, text);
}

void Invocation::print(std::string_view text) {
  bar_.clear();
  if (!has("json")) write_output(text);
}

Json Invocation::options() const {
  JsonMembers options;
  for (const auto& [name, value] : values_) {
    if (name != "json" && name != "seed") options.emplace_back(name, value);
  }
  return Json::object(options);
}

void Invocation::print_json(JsonMembers members) {
  if (!has("json")) return;
  bar_.clear();
  members.insert(members.end(), {{"command", command_.name},
                                 {"version", version()},
                                 {"options", options()},
                                 {"seed", seed()}});
  write_output(Json::object(members).text() + '\n');
}

void Invocation::print(const Section& section) {
  print(to_text(section));
  print_json(section.json);
}

std::string Invocation::provenance() const {
  std::string line = fmt::format("Made by scissorhands {}: {}", version(), command_.name);
  for (const auto& [name, value] : values_) {
    if (name != "json") line += fmt::format(" --{} {}", name, value);
  }
  return line;
}

std::string help_of(const Command& command) {
  std::ostringstream options;
  options << describe(all_options(command));
  return fmt::format("Usage: scissorhands {} [options]{}\n\n{}.\n\n{}\nExample:\n  {}\n",
                     command.name, command.operand.empty() ? "" : ' ' + command.operand,
                     command.summary, options.str(), command.example);
}

}  // namespace scissorhands
