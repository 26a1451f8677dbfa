// The rows of the field table for compressing a prompt on the reference. They have no text, so no
// trace or saved case has them.
#pragma once

#include <limits>

#include "oracle/contract/fields.hpp"

namespace scissorhands {

/// What `--prompt-tokens all` reads as. A command puts the length of its own prompt in its place.
inline constexpr Index kWholePrompt = std::numeric_limits<Index>::max();

inline constexpr std::array<std::string_view, 3> kPromptOptions{"prompt-tokens", "observe", "pool"};

Field prompt_tokens_field();
Field observe_field();
Field pool_field();

}  // namespace scissorhands
