// What each file of this folder offers to the list in format.cpp.
#pragma once

#include <memory>

#include "reference/base/byte_format.hpp"
#include "reference/cache/format.hpp"

namespace scissorhands {

std::unique_ptr<Codec> float_codec(FloatType type);
std::unique_ptr<Codec> int4_codec();
std::unique_ptr<Codec> eight_bit_codec(ByteFormat codes);

}  // namespace scissorhands
