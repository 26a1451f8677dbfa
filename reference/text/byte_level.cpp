#include "reference/text/byte_level.hpp"

#include <algorithm>
#include <array>

#include "reference/text/unicode.hpp"

namespace scissorhands {
namespace {

/// Printable Latin-1 bytes stand for themselves, and the other 68 take U+0100 onwards in order.
constexpr std::array<char32_t, 256> kCharacterOfByte = [] {
  std::array<char32_t, 256> table{};
  char32_t spare = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    table[byte] = printable ? byte : spare++;
  }
  return table;
}();

}  // namespace

std::string spelling_of_bytes(std::string_view bytes) {
  std::string spelling;
  for (const unsigned char byte : bytes) spelling += to_utf8(kCharacterOfByte[byte]);
  return spelling;
}

std::optional<std::string> bytes_of_spelling(std::string_view spelling) {
  std::string bytes;
  for (const char32_t character : code_points(spelling)) {
    const auto* found = std::ranges::find(kCharacterOfByte, character);
    if (found == kCharacterOfByte.end()) return std::nullopt;
    bytes += static_cast<char>(found - kCharacterOfByte.begin());
  }
  return bytes;
}

}  // namespace scissorhands
