// The tokenizers library brings an Oniguruma of its own, which knows a newer Unicode than a
// system's may. This teaches the system's those characters, so that patterns need no translation.
#pragma once

#include <string_view>

namespace scissorhands {

/// Matches what the Digits stage of tokenizers splits off, which is a little more than \p{N}.
inline constexpr std::string_view kDigitClass = R"(\p{DigitOfTokenizers})";

/// Widens the classes of letters, marks and numbers, and defines kDigitClass. Call it once, after
/// Oniguruma has been initialised and before any pattern is compiled.
void define_newer_characters();

}  // namespace scissorhands
