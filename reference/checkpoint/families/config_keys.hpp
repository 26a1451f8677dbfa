// Readers for the keys that several families have. Each throws an InputError that names the key.
#pragma once

#include "reference/checkpoint/families/family.hpp"

namespace scissorhands {

Index size_of(const JsonValue& value);
Index size_or(const JsonValue& value, Index fallback);
/// Reads a number of heads or of layers.
Index count_of(const JsonValue& value);
double positive_or(const JsonValue& value, double fallback);
/// Refuses a switch that is on but is not implemented.
void refuse_if_true(const JsonValue& value);

Activation read_activation(const JsonValue& value, const std::string& fallback);
RopeConfig read_rope(const JsonValue& json);
/// As many KV heads as query heads, which divide the width between them.
HeadShape even_heads(const JsonValue& count, Index width);
HeadShape read_grouped_heads(const JsonValue& json, Index width);

}  // namespace scissorhands
