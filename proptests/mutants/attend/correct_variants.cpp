// Kernels that declare or round differently and are all right. The oracle must pass every one.
#include <numbers>

#include "proptests/mutants/attend/catalogue.hpp"

namespace scissorhands::toy::attend {
namespace {

using Variants = std::vector<CorrectVariant>;
constexpr bool kNeedsProfile = true;
constexpr float kLog2E = std::numbers::log2e_v<float>;

/// One type, pages of 16, the two usual head dimensions, and no feature.
void declare_plain(Parts& p, std::int32_t type) {
  static constexpr std::array<std::int32_t, 2> kSixteen{16, 0};
  p.declared = {.support = {.size = sizeof(sh_support),
                            .io_types = SH_BIT(type),
                            .head_dim_step = 64,
                            .max_head_dim = 128},
                .table = {.size = sizeof(sh_attend_table), .page_sizes = kSixteen.data()}};
}

void take_one_query(Parts& p) { p.declared.table.features &= ~SH_BIT(SH_QUERY_LENGTHS); }

void use_dense_tensors(Parts& p) {
  p.declared.table.page_sizes = nullptr;
  p.declared.table.features &= ~SH_BIT(SH_FAR_PAGES);
  p.page = [](const Call&, Index row, Index) { return row; };
}

void use_page_lists(Parts& p) {
  p.page = [](const Call& call, Index row, Index entry) -> Index {
    return call.indices[call.indptr[row] + entry];
  };
  p.read_row = [](Row& row, const Call& call) {
    const Index pages = call.indptr[row.index + 1] - call.indptr[row.index];
    row.length = std::max<Index>(pages - 1, 0) * call.page_size + call.last_page_len[row.index];
  };
}

void fix_scale(Parts& p) {
  p.declared.support.usual_scale = 1;
  p.read_call = [](Call& call) { call.scale = 1 / std::sqrt(static_cast<float>(call.head_dim)); };
}

void fix_window(Parts& p) {
  static constexpr double kWindow = 4;
  p.declared.table.sliding_windows = {&kWindow, 1};
  p.read_call = [](Call& call) { call.window = static_cast<Index>(kWindow); };
}

void fix_cap(Parts& p) {
  static constexpr std::array<double, 2> kCaps{30, NAN};
  p.declared.table.softcaps = {kCaps.data(), kCaps.size()};
  p.read_call = [](Call& call) { call.cap = call.cap > 0 ? static_cast<float>(kCaps[0]) : 0; };
}

/// Past each of its limits it gives a wrong answer.
void set_limits(Parts& p) {
  p.declared.table.max_length = kLongestRow;
  p.declared.table.max_query_length = kMostQueries;
  p.declared.support.max_kv_heads = kMostKvHeads;
  p.writes = [](const Query& q) {
    return q.row.length <= kLongestRow && q.row.queries <= kMostQueries &&
           q.call.kv_heads <= kMostKvHeads;
  };
}

void declare_value_dims(Parts& p) {
  static constexpr std::array<std::int32_t, 4> kValueDims{8, 24, 128, 0};
  p.declared.table.value_dims = kValueDims.data();
}

void read_values_from_keys(Parts& p) {
  declare_value_dims(p);
  p.declared.table.features |= SH_BIT(SH_LATENT);
  p.read_call = [](Call& call) {
    call.v = call.k;
    call.last_value = call.last_key;
    std::ranges::copy(call.k_strides, call.v_strides);
  };
}

Variants declarations() {
  return {
      {"attend", "strict", [](Parts&) {}},
      {"attend-plain", "strict", [](Parts& p) { declare_plain(p, SH_F16); }},
      {"attend-dense", "strict", use_dense_tensors},
      {"attend-page-lists", "strict", use_page_lists},
      {"attend-one-query", "strict", take_one_query},
      {"attend-usual-scale", "strict", fix_scale},
      {"attend-fixed-window", "strict", fix_window},
      {"attend-fixed-cap", "strict", fix_cap},
      {"attend-limits", "strict", set_limits},
      {"attend-value-dims", "strict", declare_value_dims},
      {"attend-latent", "strict", read_values_from_keys},
  };
}

Variants conventions() {
  return {
      {"attend-lse-2", "strict", [](Parts& p) { p.declared.table.lse = SH_LSE_BASE_2; }},
      {"attend-empty-ignored", "strict",
       [](Parts& p) {
         take_one_query(p);
         p.declared.table.empty_rows = SH_EMPTY_IGNORED;
       }},
      {"attend-first-key", "strict",
       [](Parts& p) { p.declared.table.alibi_origin = SH_ORIGIN_FIRST_KEY; }},
      {"attend-first-query", "strict",
       [](Parts& p) { p.declared.table.alibi_origin = SH_ORIGIN_FIRST_QUERY; }},
      {"attend-bias-first", "strict",
       [](Parts& p) {
         p.declared.table.alibi_origin = SH_ORIGIN_QUERY_INDEX;
         p.declared.table.alibi_before_cap = 1;
       }},
  };
}

void go_online(Parts& p) {
  p.tile = 16;
  p.scales_late = true;
}

/// The splits are tiny in a short row, and there are at most 64 of them.
void split_rows(Parts& p) {
  p.split_length = [](Index tokens) { return std::max<Index>(4, ceil_div(tokens, 64)); };
}

/// As in FlashAttention, the maximum is scaled on its own and then taken off in a fused step.
void use_exp2(Parts& p) {
  go_online(p);
  p.weight = [](float logit, float peak) {
    return flushed(std::exp2(std::fma(logit, kLog2E, -peak * kLog2E)), {});
  };
  p.rescale = [](float rise) { return flushed(std::exp2(-rise * kLog2E), {}); };
}

void flush_subnormals(Parts& p) {
  p.scales_query = true;
  p.round_query = round_each<flushed>;
  p.product = dot<flushed, flushed>;
  p.accumulate = add_weighted<flushed, flushed>;
}

Variants float32_arithmetic() {
  return {
      {"attend-online", "strict", go_online},
      {"attend-split", "strict",
       [](Parts& p) {
         split_rows(p);
         p.starts_with_sink = [](Index) { return false; };
       }},
      {"attend-exp2", "strict", use_exp2},
      {"attend-flush", "strict", flush_subnormals},
  };
}

void use_p16(Parts& p) {
  go_online(p);
  p.tile = 32;
  p.round_weight = to_16_bits;
}

void use_tf32(Parts& p) {
  p.round_query = round_each<to_tf32>;
  p.round_cache = [](std::span<float> numbers, const Call& call) {
    round_each<to_tf32>(numbers, call.formats);
  };
  p.round_weight = to_tf32;
}

/// The codes of an fp8 cache go straight into the tensor cores.
void multiply_in_fp8(Parts& p) {
  go_online(p);
  p.declared.support.kv_formats = kFp8Formats;
}

Variants sixteen_bit_arithmetic() {
  return {
      {"attend-plain-f16", "p16,truncate",
       [](Parts& p) {
         declare_plain(p, SH_F16);
         use_p16(p);
       }},
      {"attend-plain-bf16", "p16,truncate",
       [](Parts& p) {
         declare_plain(p, SH_BF16);
         use_p16(p);
       }},
      {"attend-p16-q16", "p16,q16",
       [](Parts& p) {
         use_p16(p);
         p.scales_query = true;
         p.round_query = round_each<to_16_bits>;
       }},
      {"attend-parts16", "parts16",
       [](Parts& p) {
         go_online(p);
         split_rows(p);
         p.round_part = round_each<to_16_bits>;
       },
       kNeedsProfile},
      {"attend-dequant16", "dequant16",
       [](Parts& p) {
         p.round_cache = [](std::span<float> numbers, const Call& call) {
           if (call.codes) round_each<to_16_bits>(numbers, call.formats);
         };
       },
       kNeedsProfile},
      {"attend-products16", "products16",
       [](Parts& p) {
         p.product = dot<to_16_bits>;
         p.accumulate = add_weighted<to_16_bits>;
       },
       kNeedsProfile},
      {"attend-logits16", "logits16", [](Parts& p) { p.product = dot<to_16_bits, to_16_bits>; },
       kNeedsProfile},
      {"attend-sums16", "sums16",
       [](Parts& p) { p.accumulate = add_weighted<unrounded, to_16_bits>; }, kNeedsProfile},
  };
}

Variants other_arithmetic() {
  return {
      {"attend-tf32", "tf32", use_tf32, kNeedsProfile},
      {"attend-lag", "lag=8",
       [](Parts& p) {
         p.tile = 4;
         p.lag = 8 / kLog2E;
       },
       kNeedsProfile},
      {"attend-tanh-from-exp", "tanh=1e-6",
       [](Parts& p) { p.tanh = [](float x) { return 1 - 2 / (std::exp(2 * x) + 1); }; },
       kNeedsProfile},
      {"attend-coarse-tanh", "tanh=5e-4",
       [](Parts& p) { p.tanh = [](float x) { return to_f16(std::tanh(x)); }; }, kNeedsProfile},
      {"attend-p8", "p8",
       [](Parts& p) {
         multiply_in_fp8(p);
         p.scales_late = false;  // a weight times its token's scale need not fit fp8
         p.round_weight = to_fp8;
       },
       kNeedsProfile},
      {"attend-q8", "q8",
       [](Parts& p) {
         multiply_in_fp8(p);
         p.round_query = round_each<to_fp8>;
       },
       kNeedsProfile},
      {"attend-sums14", "sums14",
       [](Parts& p) {
         multiply_in_fp8(p);
         p.product = dot<unrounded, to_14_bits>;
         p.accumulate = add_weighted<unrounded, to_14_bits>;
       },
       kNeedsProfile},
  };
}

}  // namespace

const Variants& correct_variants() {
  static const Variants all = joined({declarations(), conventions(), float32_arithmetic(),
                                      sixteen_bit_arithmetic(), other_arithmetic()});
  return all;
}

}  // namespace scissorhands::toy::attend
