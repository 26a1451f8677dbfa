// Read access to users' JSON. Every error names the file and the key.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reference/base/files.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {

/// One value of a parsed document, which it keeps alive. A missing key reads as null.
/// Numbers and booleans that were saved as strings read as what they spell.
class JsonValue {
 public:
  static JsonValue parse(std::string_view text, std::string source);
  static JsonValue read(const Path& path);

  /// False for null and for a missing key.
  explicit operator bool() const;
  bool is_array() const;
  bool is_object() const;
  bool is_string() const;
  /// True if the key is there, even with the value null.
  bool contains(std::string_view key) const;

  JsonValue operator[](std::string_view key) const;
  std::vector<JsonValue> elements() const;
  std::vector<std::pair<std::string, JsonValue>> members() const;

  Index integer(Index least, Index most = kLargestCount) const;
  double real() const;
  bool boolean() const;
  const std::string& string() const;

  Index integer_or(Index fallback, Index least) const { return *this ? integer(least) : fallback; }
  double real_or(double fallback) const { return *this ? real() : fallback; }
  bool boolean_or(bool fallback) const { return *this ? boolean() : fallback; }
  std::string string_or(const std::string& fallback) const { return *this ? string() : fallback; }

  /// As JSON.
  std::string dump() const;
  /// "file: key.key", for messages.
  std::string where() const;
  /// Throws an InputError that places `problem` at this value.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  friend class Json;
  struct Document;
  JsonValue(std::shared_ptr<const Document> document, const nlohmann::json* value, std::string key);
  JsonValue member(const nlohmann::json* value, std::string_view key) const;
  std::string spelling() const;
  void expect(bool satisfied, std::string_view kind) const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_;  // null if the key is missing
  std::string key_;
};

/// The elements of a JSON array, or the lines of JSON Lines. `text` is what `path` holds.
std::vector<JsonValue> parse_records(const Path& path, const std::string& text);

}  // namespace scissorhands
