// The messages between the oracle and a worker. docs/subjects.md lists them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "oracle/worker/key.hpp"
#include "reference/base/types.hpp"

namespace scissorhands {

inline constexpr Index kProtocolVersion = 1;

/// A length on the wire takes this many bytes, in the machine's order.
inline constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
/// The length at the start of `bytes`.
std::uint64_t length_at(std::string_view bytes);

/// Named fields of bytes. Numbers are decimal text, lists are lines, and tensors are raw memory.
/// A field that is missing reads as empty, or as zero.
class Message {
 public:
  struct Entry {
    Key key;
    std::string bytes;
  };

  Message() = default;
  Message(std::initializer_list<Entry> entries);

  void set(const Key& key, std::string bytes);
  void set(const Key& key, Index number);

  std::string_view operator[](const Key& key) const;
  Index number(const Key& key) const;

  /// A message within this one, in a field that holds its encoding. Empty if there is none.
  Message nested(const Key& key) const;

  /// The total length, then each name and each value behind its length.
  std::string encode() const;
  /// From all but the total length. Nothing if the lengths do not add up.
  static std::optional<Message> decode(std::string_view bytes);

 private:
  std::map<std::string, std::string, std::less<>> fields_;
};

}  // namespace scissorhands
