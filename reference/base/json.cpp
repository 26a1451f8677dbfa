#include "reference/base/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

constexpr Index kDeepest = 100;  // writing a value out recurses
constexpr Index kMostValues = 20'000'000;
// Each value carries its key, of which a message shows less than this.
constexpr std::size_t kLongestKey = 100;

/// Goes through a document without building it, and refuses one that passes a limit.
class LimitCheck final : public nlohmann::json::json_sax_t {
 public:
  LimitCheck(std::string_view text, const std::string& source) : text_(text), source_(source) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool key(string_t& /*key*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return descend(1) && count(); }
  bool start_array(std::size_t /*size*/) override { return descend(1) && count(); }
  bool end_object() override { return descend(-1); }
  bool end_array() override { return descend(-1); }

  bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // Without the library's code for the error, and without the bytes that it quotes.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    cause = cause.substr(0, std::min(cause.find("; last read"), cause.find(" parsing '")));
    // The source of one line of JSON Lines has that line's true number.
    constexpr std::string_view kFirstLine = "parse error at line 1, ";
    if (cause.starts_with(kFirstLine) && text_.find('\n') == std::string_view::npos) {
      cause.remove_prefix(kFirstLine.size());
    }
    throw InputError("{}: is not valid JSON: {}", source_, cause);
  }

 private:
  bool count() {
    if (++values_ <= kMostValues) return true;
    throw InputError("{}: has more than {} JSON values; use a part of it", source_, kMostValues);
  }

  bool descend(Index levels) {
    depth_ += levels;
    if (depth_ <= kDeepest) return true;
    throw InputError("{}: is JSON that nests more than {} levels deep", source_, kDeepest);
  }

  std::string_view text_;
  const std::string& source_;
  Index depth_ = 0;
  Index values_ = 0;
};

}  // namespace

struct JsonValue::Document {
  nlohmann::json root;
  std::string source;
};

JsonValue::JsonValue(std::shared_ptr<const Document> document, const nlohmann::json* value,
                     std::string key)
    : document_(std::move(document)), value_(value), key_(std::move(key)) {
  if (key_.size() > kLongestKey) key_ = key_.substr(0, kLongestKey);
}

JsonValue JsonValue::parse(std::string_view text, std::string source) {
  if (trim(text).empty()) throw InputError("{}: is empty, and must be JSON", source);
  constexpr bool kIgnoreComments = true;
  LimitCheck limits(text, source);
  nlohmann::json::sax_parse(text, &limits, nlohmann::json::input_format_t::json, true,
                            kIgnoreComments);
  const auto document = std::make_shared<const Document>(
      Document{nlohmann::json::parse(text, nullptr, true, kIgnoreComments), std::move(source)});
  return {document, &document->root, ""};
}

JsonValue JsonValue::read(const Path& path) { return parse(read_text(path), path.string()); }

JsonValue::operator bool() const { return value_ != nullptr && !value_->is_null(); }
bool JsonValue::is_array() const { return *this && value_->is_array(); }
bool JsonValue::is_object() const { return *this && value_->is_object(); }
bool JsonValue::is_string() const { return *this && value_->is_string(); }
bool JsonValue::contains(std::string_view key) const { return (*this)[key].value_ != nullptr; }

JsonValue JsonValue::member(const nlohmann::json* value, std::string_view key) const {
  return {document_, value, key_.empty() ? std::string(key) : key_ + '.' + std::string(key)};
}

JsonValue JsonValue::operator[](std::string_view key) const {
  if (!*this) return member(nullptr, key);
  expect(is_object(), "an object");
  const auto found = value_->find(key);
  return member(found == value_->end() ? nullptr : &*found, key);
}

std::vector<JsonValue> JsonValue::elements() const {
  expect(is_array(), "an array");
  std::vector<JsonValue> all;
  all.reserve(value_->size());
  for (const auto& element : *value_) {
    all.push_back({document_, &element, fmt::format("{}[{}]", key_, all.size())});
  }
  return all;
}

std::vector<std::pair<std::string, JsonValue>> JsonValue::members() const {
  expect(is_object(), "an object");
  std::vector<std::pair<std::string, JsonValue>> all;
  all.reserve(value_->size());
  for (const auto& [key, value] : value_->items()) all.emplace_back(key, member(&value, key));
  return all;
}

std::string JsonValue::spelling() const { return is_string() ? string() : value_->dump(); }

Index JsonValue::integer(Index least, Index most) const {
  expect(is_string() || (*this && value_->is_number()), "a whole number");
  std::string text = spelling();
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  return parse_integer(text, where(), least, most);
}

double JsonValue::real() const {
  expect(is_string() || (*this && value_->is_number()), "a number");
  return is_string() ? parse_real(string(), where()) : value_->get<double>();
}

bool JsonValue::boolean() const {
  expect(is_string() || (*this && value_->is_boolean()), "true or false");
  constexpr std::array<std::string_view, 2> kNames{"false", "true"};
  return parse_choice(spelling(), where(), kNames) == 1;
}

const std::string& JsonValue::string() const {
  expect(is_string(), "a string");
  return value_->get_ref<const std::string&>();
}

std::string JsonValue::dump() const { return value_ == nullptr ? "null" : value_->dump(); }

std::string JsonValue::where() const {
  return key_.empty() ? document_->source : document_->source + ": " + quote(key_);
}

void JsonValue::refuse(std::string_view problem) const {
  throw InputError("{}: {}", where(), problem);
}

void JsonValue::expect(bool satisfied, std::string_view kind) const {
  if (satisfied) return;
  if (*this) refuse(fmt::format("must be {}", kind));
  refuse(fmt::format("is {}; it must be {}", value_ == nullptr ? "missing" : "null", kind));
}

std::vector<JsonValue> parse_records(const Path& path, const std::string& text) {
  if (trim(text).starts_with('[')) return JsonValue::parse(text, path.string()).elements();
  std::vector<JsonValue> records;
  for_each_line(path, text, [&](const std::string& line, const std::string& where) {
    records.push_back(JsonValue::parse(line, where));
  });
  return records;
}

}  // namespace scissorhands
