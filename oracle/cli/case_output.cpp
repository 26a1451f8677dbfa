#include "oracle/cli/case_output.hpp"

#include "oracle/cases/case_file.hpp"

namespace scissorhands {

void save(Invocation& call, std::optional<Counterexample>& example) {
  try {
    if (example) example->saved_as = save_case(example->test, call.text("out"));
  } catch (const InputError& error) {
    call.note(fmt::format("warning: the failing case was not saved: {}", error.what()));
  }
}

}  // namespace scissorhands
