// A researcher's policy: a Python function in a worker process. docs/policies.md is its manual.
#pragma once

#include <memory>
#include <string>

#include "oracle/subjects/time_limits.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {

/// Whether `text` has the form FILE.py or FILE.py#NAME.
bool names_python_policy(std::string_view text);

/// Starts the worker, which lives as long as the result does. Throws InputError if the function
/// cannot be loaded, and later if it raises, gives a wrong answer, or takes longer than `timeout`.
std::shared_ptr<const PolicyKind> open_python_policy(const std::string& text, Seconds timeout);

}  // namespace scissorhands
