// JSON for output. The JSON library holds and writes each value; this class only keeps the
// library's header, which takes seconds to compile, out of every file that reports something.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reference/base/lists.hpp"

namespace scissorhands {

class Json;
class JsonValue;
using JsonMembers = std::vector<std::pair<std::string, Json>>;

// NOLINTBEGIN(google-explicit-constructor): values convert, as in a JSON literal.
class Json {
 public:
  /// The value null.
  Json();
  /// NaN and the infinities, which JSON lacks, become strings.
  Json(double number);
  Json(std::int64_t number);
  template <std::integral Integer>
  Json(Integer number) : Json(static_cast<std::int64_t>(number)) {}
  Json(bool flag);
  Json(std::string_view text);
  Json(const std::string& text);
  Json(const char* text);
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  static Json copy_of(const JsonValue& value);
  /// The members keep their order.
  static Json object(const JsonMembers& members);
  static Json array(const std::vector<Json>& elements);
  /// The same for token ids, of which there can be millions.
  static Json array_of(const std::vector<Token>& ids);

  /// One line with no white space. Bytes that are not UTF-8 become U+FFFD.
  std::string compact_text() const;
  /// The same, with a space after each colon and comma.
  std::string text() const;

 private:
  static Json holding(nlohmann::ordered_json value);

  std::shared_ptr<const nlohmann::ordered_json> value_;
};
// NOLINTEND(google-explicit-constructor)

/// An array with one object for each item.
template <class Item, class Function>
Json objects_of(const std::vector<Item>& items, const Function& members_of) {
  return Json::array(
      map_each(items, [&](const Item& item) { return Json::object(members_of(item)); }));
}

}  // namespace scissorhands
