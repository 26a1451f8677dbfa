// The alphabet of byte-level BPE, whose vocabulary spells each byte as one printable character.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace scissorhands {

std::string spelling_of_bytes(std::string_view bytes);

/// Nothing if `spelling` has a character that stands for no byte.
std::optional<std::string> bytes_of_spelling(std::string_view spelling);

}  // namespace scissorhands
