#include "reference/text/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "reference/base/errors.hpp"
#include "reference/text/unicode_ranges.hpp"

namespace scissorhands {
namespace {

constexpr std::size_t kLongestExpression = 16'384;

/// Writes the ranges as they stand between the brackets of a character class.
std::string spell(std::span<const CodeRange> ranges) {
  std::string text;
  for (const auto& [first, last] : ranges) {
    text += fmt::format(R"(\x{{{:X}}}-\x{{{:X}}})", std::uint32_t{first}, std::uint32_t{last});
  }
  return text;
}

/// Replacements for the classes that mean something else to PCRE2. Its \s takes in U+180E, and
/// its letters and numbers may be those of an older Unicode.
std::map<std::string_view, std::string> replacements(bool in_brackets) {
  const std::string letters = R"(\p{L})" + spell(kNewLetters);
  const std::string numbers = R"(\p{N})" + spell(kNewNumbers);
  std::map<std::string_view, std::string> all{
      {R"(\s)", R"(\p{White_Space})"},
      {R"(\S)", R"(\P{White_Space})"},
      {R"(\p{L})", in_brackets ? letters : '[' + letters + ']'},
      {R"(\p{N})", in_brackets ? numbers : '[' + numbers + ']'}};
  if (!in_brackets) {
    all.insert({{R"(\P{L})", "[^" + letters + ']'}, {R"(\P{N})", "[^" + numbers + ']'}});
  }
  return all;
}

std::string translate(std::string_view expression) {
  const std::array tables{replacements(false), replacements(true)};
  std::string result;
  for (int brackets = 0; !expression.empty();) {
    const auto& table = tables[brackets > 0 ? 1 : 0];
    const auto found = std::ranges::find_if(
        table, [&](const auto& entry) { return expression.starts_with(entry.first); });
    const bool replaced = found != table.end();
    const std::string_view item =
        replaced ? found->first : expression.substr(0, expression.starts_with('\\') ? 2 : 1);
    if (item == "[") ++brackets;
    if (item == "]" && brackets > 0) --brackets;
    result += replaced ? found->second : item;
    expression.remove_prefix(item.size());
  }
  return result;
}

std::string describe(int error) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(error, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

}  // namespace

struct Pattern::Compiled {
  std::shared_ptr<pcre2_code> code;
  std::string source;
};

Pattern::Pattern(const std::string& expression, const std::string& source) {
  if (expression.size() > kLongestExpression) {
    throw InputError("{}: is a pattern of more than {} bytes", source, kLongestExpression);
  }
  const std::string text = translate(expression);
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                    PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &error, &offset, nullptr);
  if (code == nullptr) throw InputError("{}: is not a valid pattern: {}", source, describe(error));
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // without a JIT, matching is only slower
  compiled_ = std::make_shared<const Compiled>(Compiled{{code, pcre2_code_free}, source});
}

Pattern Pattern::digits(bool singly, const std::string& source) {
  // Not \p{N}: in the library, this stage and the patterns each have their own Unicode.
  return {fmt::format(R"([\p{{Nd}}\p{{Nl}}\p{{No}}{}]{})", spell(kNewDigits), singly ? "" : "+"),
          source};
}

void Pattern::split(std::string_view text, std::vector<std::string_view>& pieces) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  std::size_t done = 0;
  while (done < text.size()) {
    const int result =
        pcre2_match(compiled_->code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                    done, PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0)
      throw InputError("{}: cannot split the text: {}", compiled_->source, describe(result));
    const PCRE2_SIZE* span = pcre2_get_ovector_pointer(match.get());
    if (span[0] > done) pieces.push_back(text.substr(done, span[0] - done));
    pieces.push_back(text.substr(span[0], span[1] - span[0]));
    done = span[1];
  }
  if (done < text.size()) pieces.push_back(text.substr(done));
}

}  // namespace scissorhands
