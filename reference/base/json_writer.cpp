#include "reference/base/json_writer.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "reference/base/json.hpp"

namespace scissorhands {
namespace {

using Tree = nlohmann::ordered_json;

constexpr int kOneLine = -1;
constexpr int kLinesWithoutIndent = 0;

std::shared_ptr<const Tree> share(Tree tree) {
  return std::make_shared<const Tree>(std::move(tree));
}

Tree number_or_name(double number) {
  if (std::isfinite(number)) return number;
  return std::string(std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
}

std::string dump(const Tree& tree, int indent) {
  return tree.dump(indent, ' ', false, Tree::error_handler_t::replace);
}

}  // namespace

Json::Json() : value_(share(nullptr)) {}
Json::Json(double number) : value_(share(number_or_name(number))) {}
Json::Json(std::int64_t number) : value_(share(number)) {}
Json::Json(bool flag) : value_(share(flag)) {}
Json::Json(std::string_view text) : Json(std::string(text)) {}
Json::Json(const std::string& text) : value_(share(text)) {}
Json::Json(const char* text) : Json(std::string(text)) {}

Json Json::holding(Tree value) {
  Json json;
  json.value_ = share(std::move(value));
  return json;
}

Json Json::copy_of(const JsonValue& value) { return value ? holding(*value.value_) : Json(); }

Json Json::object(const JsonMembers& members) {
  Tree tree = Tree::object();
  for (const auto& [key, member] : members) tree[key] = *member.value_;
  return holding(std::move(tree));
}

Json Json::array(const std::vector<Json>& elements) {
  Tree tree = Tree::array();
  for (const Json& element : elements) tree.push_back(*element.value_);
  return holding(std::move(tree));
}

Json Json::array_of(const std::vector<Token>& ids) { return holding(ids); }

std::string Json::compact_text() const { return dump(*value_, kOneLine); }

// The fingerprint in a results file covers this spacing, so it must not change. The library has it
// only with a line for each value, and a line feed inside a string is always escaped.
std::string Json::text() const {
  std::string line;
  for (const char c : dump(*value_, kLinesWithoutIndent)) {
    if (c != '\n') {
      line += c;
    } else if (line.back() == ',') {
      line += ' ';
    }
  }
  return line;
}

}  // namespace scissorhands
