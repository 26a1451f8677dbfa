// Reads from a config which layers have a sliding window, and how wide it is.
#pragma once

#include <functional>

#include "reference/checkpoint/families/family.hpp"

namespace scissorhands {

/// The key sliding_window. Null means no window, which is 0, and no key means `if_absent`.
Index read_window_width(const JsonValue& json, Index if_absent);

/// Gives a window of `width` to the layers that layer_types names, or without that key to those
/// that `slides` picks. `model` must have its number of layers.
void read_windows(const JsonValue& json, Index width, const std::function<bool(Index)>& slides,
                  ModelConfig& model);

/// Qwen's windows: off unless use_sliding_window is on, and then from max_window_layers upwards.
void read_upper_windows(const JsonValue& json, ModelConfig& model);

/// Refuses a config whose keys ask for windows that its family has not read into `model`.
void require_windows_as_read(const JsonValue& json, const ModelConfig& model);

}  // namespace scissorhands
