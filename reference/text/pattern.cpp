#include "reference/text/pattern.hpp"

#include <oniguruma.h>

#include <algorithm>
#include <array>

#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"
#include "reference/text/newer_characters.hpp"
#include "reference/text/unicode.hpp"

namespace scissorhands {
namespace {

constexpr std::size_t kLongestExpression = 16'384;

const OnigUChar* onig_bytes(std::string_view text) {
  return reinterpret_cast<const OnigUChar*>(text.data());
}

std::string describe_onig_error(int error, OnigErrorInfo details = {}) {
  std::array<OnigUChar, ONIG_MAX_ERROR_MESSAGE_LEN> text{};
  onig_error_code_to_str(text.data(), error, &details);
  return reinterpret_cast<const char*>(text.data());
}

OnigEncoding initialised_utf8() {
  OnigEncoding encoding = ONIG_ENCODING_UTF8;
  onig_initialize(&encoding, 1);
  define_newer_characters();
  return encoding;
}

}  // namespace

struct Pattern::Compiled {
  std::shared_ptr<OnigRegexType> code;
  std::string source;
};

Pattern::Pattern(const std::string& expression, const std::string& source, Syntax syntax) {
  if (expression.size() > kLongestExpression) {
    throw InputError("{}: is a pattern of more than {} bytes", source, kLongestExpression);
  }
  static OnigEncoding utf8 = initialised_utf8();
  OnigRegex code = nullptr;
  OnigErrorInfo details{};
  const int error = onig_new(
      &code, onig_bytes(expression), onig_bytes(expression) + expression.size(), ONIG_OPTION_NONE,
      utf8, syntax == Syntax::kLiteral ? ONIG_SYNTAX_ASIS : ONIG_SYNTAX_DEFAULT, &details);
  if (error != ONIG_NORMAL) {
    throw InputError("{}: is not a valid pattern: {}", source,
                     quote(describe_onig_error(error, details)));
  }
  compiled_ = std::make_shared<const Compiled>(Compiled{{code, onig_free}, source});
}

/// The matches, which may be empty, and the text between them.
std::vector<Pattern::Stretch> Pattern::stretches(std::string_view text) const {
  const std::unique_ptr<OnigRegion, void (*)(OnigRegion*)> match(
      onig_region_new(), [](OnigRegion* region) { onig_region_free(region, 1); });
  const OnigUChar* first = onig_bytes(text);
  const OnigUChar* last = first + text.size();
  std::vector<Stretch> found;
  std::size_t done = 0;
  for (std::size_t from = 0; !text.empty();) {
    const int result = onig_search(compiled_->code.get(), first, last, first + from, last,
                                   match.get(), ONIG_OPTION_NONE);
    if (result == ONIG_MISMATCH) break;
    if (result < 0) {
      throw InputError("{}: cannot be matched against the text: {}", compiled_->source,
                       describe_onig_error(result));
    }
    const std::size_t start = std::max<std::size_t>(match->beg[0], done);
    const std::size_t stop = std::max<std::size_t>(match->end[0], start);
    if (stop == done && !found.empty()) {
      // An empty match right after another match does not count.
      if (from == text.size()) break;
      from += first_character(text.substr(from)).size();
      continue;
    }
    if (start > done) found.push_back({text.substr(done, start - done), false});
    found.push_back({text.substr(start, stop - start), true});
    from = done = stop;
  }
  if (done < text.size()) found.push_back({text.substr(done), false});
  return found;
}

bool Pattern::occurs_in(std::string_view text) const {
  return std::ranges::any_of(stretches(text), &Stretch::is_match);
}

std::string Pattern::replace(std::string_view text, std::string_view replacement) const {
  std::string result;
  for (const Stretch& stretch : stretches(text)) {
    result += stretch.is_match ? replacement : stretch.text;
  }
  return result;
}

std::vector<std::string_view> Pattern::split(std::string_view text, Delimiter delimiter,
                                             bool invert) const {
  std::vector<std::string_view> pieces;
  bool after_delimiter = false;
  for (const Stretch& stretch : stretches(text)) {
    const bool is_delimiter = stretch.is_match != invert;
    const bool joins =
        (delimiter == Delimiter::kMergedWithPrevious && is_delimiter && !after_delimiter) ||
        (delimiter == Delimiter::kMergedWithNext && !is_delimiter && after_delimiter) ||
        (delimiter == Delimiter::kContiguous && is_delimiter == after_delimiter);
    if (joins && !pieces.empty()) {
      pieces.back() = {pieces.back().data(), pieces.back().size() + stretch.text.size()};
    } else if (delimiter != Delimiter::kRemoved || !is_delimiter) {
      pieces.push_back(stretch.text);
    }
    after_delimiter = is_delimiter;
  }
  std::erase(pieces, std::string_view());
  return pieces;
}

}  // namespace scissorhands
