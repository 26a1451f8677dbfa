#include "proptests/mutants/attend/reader.hpp"

#include <cstring>

namespace scissorhands::toy::attend {
namespace {

Index wrapped(Index offset, Index last) {
  return 0 <= offset && offset <= last ? offset : (offset % (last + 1) + last + 1) % (last + 1);
}

void widen(const void* tensor, Index offset, FloatType type, std::span<float> target) {
  if (type == FloatType::kF32) {
    std::memcpy(target.data(), static_cast<const float*>(tensor) + offset, target.size_bytes());
    return;
  }
  const std::uint16_t* bits = static_cast<const std::uint16_t*>(tensor) + offset;
  if (type == FloatType::kF16) {
    for (std::size_t i = 0; i < target.size(); ++i) target[i] = widen_f16(bits[i]);
  } else {
    for (std::size_t i = 0; i < target.size(); ++i) target[i] = widen_bf16(bits[i]);
  }
}

}  // namespace

Reader::Reader(const Call& call, const Parts& parts) : call_(call), parts_(parts) {
  for (std::size_t byte = 0; call.codes && byte < codes_.size(); ++byte)
    codes_[byte] = static_cast<float>(parts.code(static_cast<char>(byte), *call.codes));
}

void Reader::read_query(const Query& query, Floats& target) const {
  target.resize(call_.head_dim);
  widen(call_.q, wrapped(parts_.query_offset(query), call_.last_query), call_.type, target);
}

void Reader::read_cache(const void* tensor, Index offset, float scale,
                        std::span<float> target) const {
  if (!call_.codes) return widen(tensor, offset, call_.type, target);
  const std::uint8_t* bytes = static_cast<const std::uint8_t*>(tensor) + offset;
  for (std::size_t i = 0; i < target.size(); ++i) target[i] = codes_[bytes[i]] * scale;
}

Index Reader::scale_index(Address address, Index token, Index kv_head) const {
  if (call_.kv_scales != SH_SCALES_TOKEN) return call_.kv_scales == SH_SCALES_HEAD ? kv_head : 0;
  const auto [page, slot] = parts_.scales_address(address, token, call_);
  const Index slots = call_.pages * call_.page_size;
  return wrapped(page * call_.page_size + slot, slots - 1) * call_.kv_heads + kv_head;
}

void Reader::read_tokens(const Row& row, Index kv_head, Range range, Tokens& target) const {
  const bool has_scales = call_.k_scale != nullptr;
  const bool keeps_scales = has_scales && parts_.scales_late;
  target.range = range;
  target.keys.resize(range.size() * call_.head_dim);
  target.values.resize(range.size() * call_.value_dim);
  target.key_scales.resize(keeps_scales ? range.size() : 0);
  target.value_scales.resize(target.key_scales.size());
  for (Index i = 0; i < range.size(); ++i) {
    const Index token = range.first + i;
    Address address{parts_.page(call_, row.index, token / call_.page_size),
                    token % call_.page_size};
    parts_.locate(address, call_);
    const auto read = [&](const void* tensor, const std::int64_t* strides, Index last,
                          const float* scales, Floats& kept_scales, std::span<float> vector) {
      const float scale = has_scales ? scales[scale_index(address, token, kv_head)] : 1;
      if (keeps_scales) kept_scales[i] = scale;
      const Index offset = parts_.offset(address.page * strides[0] + address.slot * strides[1] +
                                         kv_head * strides[2]);
      read_cache(tensor, wrapped(offset, last), keeps_scales ? 1 : scale, vector);
    };
    read(call_.k, call_.k_strides, call_.last_key, call_.k_scale, target.key_scales,
         std::span(target.keys).subspan(i * call_.head_dim, call_.head_dim));
    read(call_.v, call_.v_strides, call_.last_value, call_.v_scale, target.value_scales,
         std::span(target.values).subspan(i * call_.value_dim, call_.value_dim));
  }
  parts_.round_cache(target.keys, call_);
  parts_.round_cache(target.values, call_);
}

}  // namespace scissorhands::toy::attend
