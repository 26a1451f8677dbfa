#include "oracle/runs/fingerprint.hpp"

#include <fmt/core.h>

namespace scissorhands {

Fingerprint& Fingerprint::add(std::string_view bytes) {
  constexpr std::uint64_t kPrime = 0x100000001B3;
  for (const unsigned char byte : bytes) state_ = (state_ ^ byte) * kPrime;
  state_ = (state_ ^ bytes.size()) * kPrime;
  return *this;
}

std::string Fingerprint::text() const { return fmt::format("{:016x}", state_); }

}  // namespace scissorhands
