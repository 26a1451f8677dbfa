#include "proptests/mutants/attend/call.hpp"

namespace scissorhands::toy::attend {
namespace {

std::optional<ByteFormat> codes_of(std::int32_t kv_format) {
  switch (kv_format) {
    case SH_FP8_E4M3: return ByteFormat::kE4M3;
    case SH_FP8_E5M2: return ByteFormat::kE5M2;
    case SH_INT8: return ByteFormat::kInt8;
    default: return std::nullopt;
  }
}

Index last_vector(const sh_attend& step, const std::int64_t* strides) {
  return (step.pages - 1) * strides[0] + (step.page_size - 1) * strides[1] +
         (step.config->kv_heads - 1) * strides[2];
}

}  // namespace

Call::Call(const sh_attend& step, const Declaration& declared)
    : sh_attend(step),
      query_heads(config->query_heads),
      kv_heads(config->kv_heads),
      head_dim(config->head_dim),
      value_dim(config->value_dim),
      window(config->sliding_window),
      scale(static_cast<float>(config->scale)),
      cap(static_cast<float>(config->softcap)),
      type(static_cast<FloatType>(config->io_type)),
      codes(codes_of(config->kv_format)),
      formats{type == FloatType::kBF16 ? type : FloatType::kF16,
              codes == ByteFormat::kInt8 ? std::nullopt : codes},
      lse_base(declared.table.lse),
      alibi_origin(declared.table.alibi_origin),
      bias_before_cap(declared.table.alibi_before_cap != 0),
      zeroes_empty_rows(declared.table.empty_rows == SH_EMPTY_ZERO),
      last_query((queries - 1) * q_strides[0] + (query_heads - 1) * q_strides[1]),
      last_key(last_vector(step, k_strides)),
      last_value(last_vector(step, v_strides)) {}

}  // namespace scissorhands::toy::attend
