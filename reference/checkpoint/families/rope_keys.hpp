// Reads rotary positions from a config. A setting may stand in several places there, and these
// functions take the one that transformers 5 takes.
#pragma once

#include "reference/checkpoint/families/family.hpp"

namespace scissorhands {

/// Where one rotation's settings are.
struct RopeKeys {
  std::vector<JsonValue> objects;  ///< the first that has a key decides it
  /// These two, from the top of the config, count only if no object has their setting.
  JsonValue theta, share;
  double default_theta = 10000;
  double default_share = 1;
  bool may_be_partial = false;  ///< transformers turns a part of each head in some families only
  /// This one, if there is one, overrules the objects.
  std::optional<double> original_context;
  /// Phi-3's first configs call LongRoPE "su" or "yarn".
  bool has_old_names = false;

  /// The value that the objects give for `key`, which is null if none has it.
  JsonValue operator[](std::string_view key) const;
  bool turns_off_truncation() const;
};

/// The keys of a model whose layers all turn alike.
RopeKeys usual_rope_keys(const JsonValue& json);

/// `model` must have its heads and its context.
RopeConfig read_rope(const RopeKeys& keys, const ModelConfig& model);

}  // namespace scissorhands
