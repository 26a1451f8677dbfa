#include "reference/checkpoint/families/window_keys.hpp"

#include <fmt/core.h>

#include "reference/checkpoint/families/config_keys.hpp"

namespace scissorhands {
namespace {

bool is_sliding(const JsonValue& type) {
  constexpr std::array<std::string_view, 2> kTypes{"full_attention", "sliding_attention"};
  return parse_choice(type.string(), type.where(), kTypes) == 1;
}

/// One for each layer, or none if the config does not list them.
std::vector<JsonValue> layer_types_of(const JsonValue& json, Index layers) {
  const JsonValue list = json["layer_types"];
  if (!list) return {};
  std::vector<JsonValue> types = list.elements();
  if (std::ssize(types) != layers)
    list.refuse(fmt::format("has {} entries for {} layers", types.size(), layers));
  return types;
}

}  // namespace

Index read_window_width(const JsonValue& json, Index if_absent) {
  return json["sliding_window"].integer_or(json.contains("sliding_window") ? 0 : if_absent, 1);
}

void read_windows(const JsonValue& json, Index width, const std::function<bool(Index)>& slides,
                  ModelConfig& model) {
  const std::vector<JsonValue> types = layer_types_of(json, model.layers);
  for (Index layer = 0; layer < model.layers; ++layer) {
    const bool has_window = types.empty() ? slides(layer) : is_sliding(types[layer]);
    if (has_window && width == 0)
      json["sliding_window"].refuse(fmt::format("is off, but layer {} is to have one", layer));
    model.sliding_windows.push_back(has_window ? width : 0);
  }
  if (model.narrowest_window() == 0) model.sliding_windows.clear();
}

void read_upper_windows(const JsonValue& json, ModelConfig& model) {
  const bool is_on = json["use_sliding_window"].boolean_or(false);
  const Index width = is_on ? read_window_width(json, 4096) : 0;
  const Index first = json["max_window_layers"].integer_or(28, 0);
  read_windows(json, width, [&](Index layer) { return width > 0 && layer >= first; }, model);
}

void require_windows_as_read(const JsonValue& json, const ModelConfig& model) {
  const std::string problem = fmt::format(
      "is not a setting of {}: transformers would obey it with a cache and not without one, so "
      "there is no one right result; remove it, or name the model's true family in model_type",
      model.family->model_type);
  if (!model.family->has_windows) {
    if (json["sliding_window"]) json["sliding_window"].refuse(problem);
    refuse_if_true(json["use_sliding_window"]);
  }
  const std::vector<JsonValue> types = layer_types_of(json, model.layers);
  for (Index layer = 0; layer < std::ssize(types); ++layer) {
    if (is_sliding(types[layer]) != (model.sliding_window(layer) > 0)) types[layer].refuse(problem);
  }
}

}  // namespace scissorhands
