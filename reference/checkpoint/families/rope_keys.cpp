#include "reference/checkpoint/families/rope_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reference/checkpoint/families/config_keys.hpp"

namespace scissorhands {
namespace {

using Scaling = RopeConfig::Scaling;

Scaling read_scaling(const RopeKeys& keys) {
  const JsonValue type = keys["rope_type"] ? keys["rope_type"] : keys["type"];
  const std::string name = type.string_or("default");
  if (keys.has_old_names && (name == "su" || name == "yarn")) return Scaling::kLongRope;
  constexpr std::array<std::string_view, 5> kTypes{"default", "linear", "llama3", "yarn",
                                                   "longrope"};
  return parse_enum<Scaling>(name, type.where(), kTypes);
}

Index read_turned(const RopeKeys& keys, Index head_dim) {
  const JsonValue own = keys["partial_rotary_factor"];
  const JsonValue given = own ? own : keys.share;
  const double share = positive_or(given, keys.default_share);
  if (share != 1 && !keys.may_be_partial)
    given.refuse("is not a setting of this family, and programs differ on whether to obey it");
  if (share > 1) given.refuse("must be at most 1");
  const auto turned = static_cast<Index>(static_cast<double>(head_dim) * share);
  if (turned == 0 || turned % 2 != 0) {
    given.refuse(
        fmt::format("{} of a head's {} elements would turn, and rotary positions need an "
                    "even number of them",
                    turned, head_dim));
  }
  return turned;
}

void read_llama3_scaling(const RopeKeys& keys, RopeConfig& rope) {
  rope.factor = positive(keys["factor"]);
  rope.low_frequency_factor = positive(keys["low_freq_factor"]);
  rope.high_frequency_factor = positive(keys["high_freq_factor"]);
  if (rope.high_frequency_factor <= rope.low_frequency_factor)
    keys["high_freq_factor"].refuse("must be above low_freq_factor");
}

/// In YaRN's keys a zero means the same as leaving the key out.
double unless_unset(const JsonValue& value, double fallback) {
  return value.real_or(0) == 0 ? fallback : positive(value);
}

void read_yarn(const RopeKeys& keys, double extension, RopeConfig& rope) {
  if (rope.theta <= 1) keys["rope_theta"].refuse("must be above 1 for YaRN");
  rope.factor = positive_or(keys["factor"], extension);
  rope.low_frequency_factor = unless_unset(keys["beta_slow"], 1);
  rope.high_frequency_factor = unless_unset(keys["beta_fast"], 32);
  if (rope.high_frequency_factor < rope.low_frequency_factor)
    keys["beta_fast"].refuse("must not be below beta_slow");
  rope.blends_whole_pairs = !keys.turns_off_truncation();
  const auto amplitude = [&](double weight) {
    return rope.factor <= 1 ? 1 : 0.1 * weight * std::log(rope.factor) + 1;
  };
  const double above = unless_unset(keys["mscale"], 0);
  const double below = unless_unset(keys["mscale_all_dim"], 0);
  rope.amplitude =
      positive_or(keys["attention_factor"],
                  above > 0 && below > 0 ? amplitude(above) / amplitude(below) : amplitude(1));
}

std::vector<double> read_pair_factors(const JsonValue& list, Index pairs) {
  std::vector<double> factors;
  for (const JsonValue& factor : list.elements()) factors.push_back(positive(factor));
  if (std::ssize(factors) != pairs)
    list.refuse(fmt::format("has {} numbers for the {} pairs that turn", factors.size(), pairs));
  return factors;
}

void read_long_rope(const RopeKeys& keys, double extension, RopeConfig& rope) {
  // Some engines obey these two, and transformers does not.
  for (const char* key : {"short_mscale", "long_mscale"}) {
    if (keys[key]) refuse_as_missing(keys[key]);
  }
  rope.short_factors = read_pair_factors(keys["short_factor"], rope.turned / 2);
  rope.long_factors = read_pair_factors(keys["long_factor"], rope.turned / 2);
  const double factor = positive_or(keys["factor"], extension);
  rope.amplitude = positive_or(
      keys["attention_factor"],
      factor <= 1 ? 1 : std::sqrt(1 + std::log(factor) / std::log(rope.original_context)));
}

}  // namespace

JsonValue RopeKeys::operator[](std::string_view key) const {
  for (const JsonValue& object : objects) {
    if (object[key]) return object[key];
  }
  return objects.front()[key];
}

bool RopeKeys::turns_off_truncation() const {
  return std::ranges::any_of(
      objects, [](const JsonValue& object) { return is_turned_off(object, "truncate"); });
}

RopeKeys usual_rope_keys(const JsonValue& json) {
  refuse_if_true(json["rope_interleaved"]);
  refuse_if_true(json["use_mrope"]);
  // The older object replaces the newer one whole, unless it is empty.
  const JsonValue older = json["rope_scaling"];
  const JsonValue object = older && !older.members().empty() ? older : json["rope_parameters"];
  for (const char* kind : {"full_attention", "sliding_attention"}) {
    if (object[kind]) object[kind].refuse("only gemma3_text has a rotation for each kind of layer");
  }
  RopeKeys keys{{object}, json["rope_theta"], json["partial_rotary_factor"]};
  if (const JsonValue original = json["original_max_position_embeddings"])
    keys.original_context = static_cast<double>(original.integer(2));
  return keys;
}

RopeConfig read_rope(const RopeKeys& keys, const ModelConfig& model) {
  RopeConfig rope{.theta = positive_or(keys["rope_theta"] ? keys["rope_theta"] : keys.theta,
                                       keys.default_theta),
                  .turned = read_turned(keys, model.heads.head_dim),
                  .scaling = read_scaling(keys)};
  if (rope.scaling == Scaling::kNone) return rope;
  rope.original_context = keys.original_context.value_or(
      static_cast<double>(keys["original_max_position_embeddings"].integer_or(model.context, 2)));
  const double extension = static_cast<double>(model.context) / rope.original_context;
  if (rope.scaling == Scaling::kLinear) rope.factor = positive(keys["factor"]);
  if (rope.scaling == Scaling::kLlama3) read_llama3_scaling(keys, rope);
  if (rope.scaling == Scaling::kYarn) read_yarn(keys, extension, rope);
  if (rope.scaling == Scaling::kLongRope) read_long_rope(keys, extension, rope);
  return rope;
}

}  // namespace scissorhands
