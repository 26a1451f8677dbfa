// Numbers, names and lists as users type them. `what` names the option or file in errors.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reference/base/types.hpp"

namespace scissorhands {

/// The largest count that any option takes: positions are 32-bit on the device.
inline constexpr Index kLargestCount = 2'000'000'000;

std::string_view trim(std::string_view text);

/// Only the letters of ASCII change.
std::string lower_case(std::string_view text);

/// The trimmed, non-empty pieces between any of `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// `text` in quotes, cut short and without control characters, for use in a message.
std::string quote(std::string_view text);

Index parse_integer(std::string_view text, std::string_view what, Index least,
                    Index most = kLargestCount);

/// A finite number.
double parse_real(std::string_view text, std::string_view what);

/// The place of `text` among `names`.
std::size_t parse_choice(std::string_view text, std::string_view what,
                         std::span<const std::string_view> names);

/// For an enumeration whose values count up from zero in the order of `names`.
template <class Enum, std::size_t N>
Enum parse_enum(std::string_view text, std::string_view what,
                const std::array<std::string_view, N>& names) {
  return static_cast<Enum>(parse_choice(text, what, names));
}

}  // namespace scissorhands
