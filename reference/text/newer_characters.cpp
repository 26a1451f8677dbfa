#include "reference/text/newer_characters.hpp"

#include <oniguruma.h>

#include <algorithm>
#include <list>
#include <span>
#include <string>
#include <vector>

#include "reference/text/unicode_ranges.hpp"

namespace scissorhands {
namespace {

/// Oniguruma lists a class as its number of ranges, and then the first and last code of each.
using OnigRanges = std::vector<OnigCodePoint>;

OnigRanges widened_class(std::string name, std::span<const CodeRange> additions) {
  auto* bytes = reinterpret_cast<OnigUChar*>(name.data());
  const int type = ONIGENC_PROPERTY_NAME_TO_CTYPE(ONIG_ENCODING_UTF8, bytes, bytes + name.size());
  OnigCodePoint end_of_single_bytes = 0;
  const OnigCodePoint* known = nullptr;
  ONIGENC_GET_CTYPE_CODE_RANGE(ONIG_ENCODING_UTF8, type, &end_of_single_bytes, &known);
  std::vector<CodeRange> all(additions.begin(), additions.end());
  for (OnigCodePoint i = 0; i < known[0]; ++i) all.push_back({known[2 * i + 1], known[2 * i + 2]});
  std::ranges::sort(all, {}, &CodeRange::first);

  OnigRanges ranges{0};
  for (const auto& [first, last] : all) {
    if (ranges.front() > 0 && first <= ranges.back() + 1) {
      ranges.back() = std::max<OnigCodePoint>(ranges.back(), last);
    } else {
      ++ranges.front();
      ranges.insert(ranges.end(), {first, last});
    }
  }
  return ranges;
}

}  // namespace

void define_newer_characters() {
  static std::list<OnigRanges> defined;  // Oniguruma keeps pointers into these
  // A class that a program defines goes before Oniguruma's own of that name.
  const auto define = [](const char* name, const char* base, std::span<const CodeRange> more) {
    onig_unicode_define_user_property(name, defined.emplace_back(widened_class(base, more)).data());
  };
  define("DigitOfTokenizers", "N", kNewDigits);
  define("N", "N", kNewNumbers);
  define("L", "L", kNewLetters);
  define("Lu", "Lu", kNewCapitals);
  define("Ll", "Ll", kNewSmallLetters);
  define("Lm", "Lm", kNewModifiers);
  define("Lo", "Lo", kNewOtherLetters);
  define("M", "M", kNewMarks);
}

}  // namespace scissorhands
