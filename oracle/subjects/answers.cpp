#include "oracle/subjects/answers.hpp"

#include <fmt/core.h>

#include <cstring>

#include "oracle/subjects/worker_process.hpp"

namespace scissorhands {
namespace {

/// `tensor` is "k" or "v", and each of the `rows` is one head's key or value.
SideTensors read_side_tensors(const Message& answer, std::optional<Index> layer,
                              std::string_view tensor, Index rows, const CacheSetup& setup) {
  SideTensors all;
  for (const SideTensor& side : codec_of(setup.options.kv).side_tensors()) {
    const Key key = Key::checked(fmt::format("{}_{}", tensor, side.name)).in_layer(layer);
    const Index count = rows * side.width(setup.heads.head_dim);
    if (side.type) {
      all.push_back(floats(answer, key, count, *side.type));
    } else {
      const auto* bytes =
          reinterpret_cast<const std::uint8_t*>(field_of_size(answer, key, count).data());
      all.emplace_back(bytes, bytes + count);
    }
  }
  return all;
}

}  // namespace

Index held_stride(const CacheSetup& setup, Index most_steps) {
  return std::min(most_steps + 1, setup.options.budget + 2);
}

std::string_view field_of_size(const Message& answer, const Key& key, Index bytes) {
  if (std::ssize(answer[key]) != bytes) {
    throw SubjectFault(
        SubjectFault::Kind::kError,
        fmt::format("'{}' has {} bytes, not {}", key.text(), answer[key].size(), bytes));
  }
  return answer[key];
}

std::vector<std::int32_t> integers(const Message& answer, const Key& key, Index count) {
  const std::string_view bytes = field_of_size(answer, key, 4 * count);
  std::vector<std::int32_t> values(count);
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

std::vector<double> floats(const Message& answer, const Key& key, Index count, FloatType type) {
  return decode_all(field_of_size(answer, key, count * byte_size(type)), type);
}

std::vector<std::vector<Index>> read_lists(const Message& answer, const Key& counts_key,
                                           const Key& lists_key, Index heads, Index stride) {
  const auto counts = integers(answer, counts_key, heads);
  const auto positions = integers(answer, lists_key, heads * stride);
  std::vector<std::vector<Index>> lists;
  for (Index head = 0; head < heads; ++head) {
    if (counts[head] < 0 || counts[head] > stride) {
      throw SubjectFault(SubjectFault::Kind::kError,
                         fmt::format("{}[{}] is {}, outside 0 to {}; it must be written for every "
                                     "head, fed or not",
                                     counts_key.text(), head, counts[head], stride));
    }
    lists.emplace_back(positions.begin() + head * stride,
                       positions.begin() + head * stride + counts[head]);
  }
  return lists;
}

Response read_cache_outputs(const Message& answer, std::optional<Index> layer,
                            const CacheSetup& setup, Index rows, Index stride) {
  const Index kv_heads = setup.heads.kv_heads;
  return {.held = read_lists(answer, Key("held_count").in_layer(layer), Key("held").in_layer(layer),
                             setup.batch * kv_heads, stride),
          .k = read_side_tensors(answer, layer, "k", rows * kv_heads, setup),
          .v = read_side_tensors(answer, layer, "v", rows * kv_heads, setup)};
}

}  // namespace scissorhands
