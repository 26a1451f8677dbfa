// The rows of the field table that only calls of attention have.
#pragma once

#include "oracle/contract/fields.hpp"

namespace scissorhands {

std::vector<Field> with_feature_fields(std::vector<Field> table);

}  // namespace scissorhands
