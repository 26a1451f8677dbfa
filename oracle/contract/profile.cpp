#include "oracle/contract/profile.hpp"

#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {

Profile Profile::parse(std::string_view text, std::string_view what) {
  constexpr double kCoarsestExp = 0x1p-6;
  Profile profile;
  for (const std::string& item : split(text, ",")) {
    const std::string_view value = std::string_view(item).substr(item.find('=') + 1);
    if (item == "p16") {
      profile.p16 = true;
    } else if (item == "q16") {
      profile.q16 = true;
    } else if (item == "dequant16") {
      profile.dequant16 = true;
    } else if (item == "truncate") {
      profile.unit_roundoff = 0x1p-23;
    } else if (item.starts_with("exp=")) {
      profile.exp_error = parse_real(value, what);
      if (profile.exp_error < 0 || profile.exp_error > kCoarsestExp) {
        throw InputError("{}: exp must be from 0 to {}", what, kCoarsestExp);
      }
    } else if (item.starts_with("depth=")) {
      profile.depth = parse_integer(value, what, 1);
    } else if (item.starts_with("rescales=")) {
      profile.rescales = parse_integer(value, what, 0);
    } else if (item != "strict") {
      throw InputError(
          "{}: {} is not one of strict, p16, q16, dequant16, truncate, exp=X, "
          "depth=N and rescales=N",
          what, quote(item));
    }
  }
  return profile;
}

}  // namespace scissorhands
