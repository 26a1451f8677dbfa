// Faults in the features that a kernel may declare.
#include "proptests/mutants/attend/catalogue.hpp"

namespace scissorhands::toy::attend {
namespace {

Faults scale_and_query_faults() {
  return {
      {"scale-assumed", "Scale", "the scale is always 1/√D, and that is not declared",
       [](Parts& p) {
         p.read_call = [](Call& c) { c.scale = 1 / std::sqrt(static_cast<float>(c.head_dim)); };
       }},
      {"scale-of-padded-dim", "Scale", "1/√D with D rounded up to a power of two",
       [](Parts& p) {
         p.read_call = [](Call& c) {
           c.scale = 1 / std::sqrt(static_cast<float>(std::bit_ceil<std::uint64_t>(c.head_dim)));
         };
       },
       "attend-usual-scale"},
      {"mask-top-left", "Queries", "of several queries, the first stands at the first key",
       [](Parts& p) {
         p.visible = [](const Query& q) {
           return causal_window(q.row.queries > 1 ? q.index : q.position(), q.call.window);
         };
       }},
      {"mask-by-tile", "Queries", "a tile of 16 queries sees all that its last one does",
       [](Parts& p) {
         p.visible = [](const Query& q) {
           const Range own = causal_window(q.position(), q.call.window);
           return Range{own.first, std::min(own.end + 15 - q.index % 16, q.row.length)};
         };
       }},
      {"queries-assumed-even", "Queries", "q is read as if all rows had as many queries",
       [](Parts& p) {
         p.query_offset = [](const Query& q) {
           return (q.row.index * q.row.queries + q.index) * q.call.q_strides[0] +
                  q.head * q.call.q_strides[1];
         };
       }},
      {"queries-past-128", "Queries", "only 128 queries of a row are written",
       [](Parts& p) { p.writes = [](const Query& q) { return q.index < 128; }; }},
  };
}

Faults window_faults() {
  const char* kind = "Window";
  return {
      {"window-one-too-many", kind, "W + 1 keys",
       [](Parts& p) { p.read_call = [](Call& c) { c.window += c.window > 0 ? 1 : 0; }; }},
      {"window-of-one-is-off", kind, "W − 1 = 0 is taken to mean no window",
       [](Parts& p) { p.read_call = [](Call& c) { c.window = c.window == 1 ? 0 : c.window; }; }},
      {"fixed-window-one-too-few", kind, "W − 1 keys, where only one W is declared",
       [](Parts& p) { p.read_call = [](Call& c) { --c.window; }; }, "attend-fixed-window"},
      {"window-of-first-query", kind, "every query's window begins where the first one's does",
       [](Parts& p) {
         p.visible = [](const Query& q) {
           return Range{causal_window(q.position() - q.index, q.call.window).first,
                        q.position() + 1};
         };
       }},
      {"freed-page-leaks", kind, "values before the window are multiplied by a zero weight",
       [](Parts& p) {
         p.visible = [](const Query& q) { return Range{0, q.position() + 1}; };
         p.mask = [](std::span<float> logits, Index, const Query& q) {
           std::fill_n(logits.begin(), causal_window(q.position(), q.call.window).first, -INFINITY);
         };
       }},
  };
}

float ratio_of_exponentials(float x) {
  return (std::exp(x) - std::exp(-x)) / (std::exp(x) + std::exp(-x));
}

Faults logit_faults() {
  return {
      {"cap-overflows", "Cap", "tanh is a ratio of exponentials, which overflow",
       [](Parts& p) { p.tanh = ratio_of_exponentials; }},
      {"cap-before-scale", "Cap", "q·k is capped, and then scaled",
       [](Parts& p) { p.read_call = [](Call& c) { c.cap *= std::abs(c.scale); }; }},
      {"cap-after-bias", "Cap", "the bias is capped too, against the declaration",
       [](Parts& p) { p.read_call = [](Call& c) { c.bias_before_cap = true; }; }},
      {"sink-scaled", "Sinks", "the sink is multiplied by the scale",
       [](Parts& p) {
         p.sink = [](const Query& q) { return q.call.sink_logits[q.head] * q.call.scale; };
       }},
      {"sink-by-kv-head", "Sinks", "the sinks are indexed by KV head",
       [](Parts& p) {
         p.sink = [](const Query& q) { return q.call.sink_logits[q.head / q.call.group()]; };
       }},
      {"sink-in-each-split", "Sinks", "each split of 256 tokens counts the sink",
       [](Parts& p) {
         p.split_length = [](Index) { return Index{256}; };
         p.starts_with_sink = [](Index) { return true; };
       }},
      {"slope-within-group", "ALiBi", "the slopes are indexed by the place in the group",
       [](Parts& p) {
         p.slope = [](const Query& q) { return q.call.alibi_slopes[q.place_in_group()]; };
       }},
      {"bias-origin", "ALiBi", "the bias is zero at the first query, against the declaration",
       [](Parts& p) { p.read_call = [](Call& c) { c.alibi_origin = SH_ORIGIN_FIRST_QUERY; }; }},
  };
}

Faults result_faults() {
  return {
      {"lse-in-base-2", "LSE", "base 2 where e is declared",
       [](Parts& p) { p.read_call = [](Call& c) { c.lse_base = SH_LSE_BASE_2; }; }},
      {"lse-in-base-e", "LSE", "base e where 2 is declared",
       [](Parts& p) { p.read_call = [](Call& c) { c.lse_base = SH_LSE_BASE_E; }; }, "attend-lse-2"},
      {"lse-without-sink", "LSE", "right output, but the LSE leaves out the sink",
       [](Parts& p) {
         p.finish = [](Answer& answer, const Query& q) {
           if (q.call.sink_logits == nullptr) return;
           const float share = std::exp(q.call.sink_logits[q.head] - answer.lse);
           answer.lse += std::log1p(-std::min(share, 0.5F));
         };
       }},
      {"empty-row-unwritten", "Empty rows", "an empty row's output is left as it was",
       [](Parts& p) { p.writes = [](const Query& q) { return q.row.length > 0; }; },
       "attend-one-query"},
      {"empty-row-nan", "Empty rows", "an empty row gives 0/0",
       [](Parts& p) { p.read_call = [](Call& c) { c.zeroes_empty_rows = false; }; },
       "attend-one-query"},
      {"empty-row-ends-batch", "Empty rows", "the rows after an empty one are taken for padding",
       [](Parts& p) {
         p.read_call = [](Call& c) {
           c.rows = std::find(c.lengths, c.lengths + c.rows, 0) - c.lengths;
         };
       }},
      {"write-past-out", "Output", "right answer, and one more byte written",
       [](Parts& p) {
         p.after_call = [](const Call& c) {
           static_cast<char*>(c.out)[c.queries * c.query_heads * c.value_dim * byte_size(c.type)] =
               0;
         };
       }},
      {"limit-one-short", "Limits", "a row of exactly the declared length loses its last token",
       [](Parts& p) {
         p.mask = [](std::span<float> logits, Index, const Query& q) {
           if (q.position() == kLongestRow - 1) logits.back() = -INFINITY;
         };
       },
       "attend-limits"},
  };
}

Faults byte_cache_faults() {
  const char* kind = "8-bit";
  return {
      {"kv-scales-ignored", kind, "neither scale is applied",
       [](Parts& p) { p.read_call = [](Call& c) { c.k_scale = c.v_scale = nullptr; }; }},
      {"k-scale-for-v", kind, "V gets the scale of K",
       [](Parts& p) { p.read_call = [](Call& c) { c.v_scale = c.k_scale; }; }},
      {"first-head-scale", kind, "every KV head gets the first one's scale",
       [](Parts& p) {
         p.read_call = [](Call& c) {
           if (c.kv_scales == SH_SCALES_HEAD) c.kv_scales = SH_SCALES_TENSOR;
         };
       }},
      {"token-scales-unpaged", kind, "a token's scale is looked up without the block table",
       [](Parts& p) {
         p.scales_address = [](Address, Index token, const Call&) { return Address{0, token}; };
       }},
      {"int8-unsigned", kind, "int8 codes are read as unsigned",
       [](Parts& p) {
         p.code = [](char byte, ByteFormat format) {
           return format == ByteFormat::kInt8 ? static_cast<std::uint8_t>(byte)
                                              : decode(byte, format);
         };
       }},
      {"e4m3-with-infinity", kind, "E4M3's top exponent is read as infinity",
       [](Parts& p) {
         p.code = [](char byte, ByteFormat format) {
           const double code = decode(byte, format);
           return format == ByteFormat::kE4M3 && std::abs(code) >= 256 ? code * INFINITY : code;
         };
       }},
      {"e5m2-as-e4m3", kind, "every fp8 cache is read as E4M3",
       [](Parts& p) {
         p.read_call = [](Call& c) {
           if (c.formats.fp8) c.codes = ByteFormat::kE4M3;
         };
       }},
  };
}

Faults layout_faults() {
  return {
      {"values-cut-to-head-dim", "Value dims", "only D elements of a wider value are summed",
       [](Parts& p) {
         p.finish = [](Answer& answer, const Query& q) {
           answer.output.resize(std::min(q.call.head_dim, q.call.value_dim));
           answer.output.resize(q.call.value_dim);
         };
       },
       "attend-value-dims"},
      {"latent-tail-ignored", "Value dims", "q·k covers only the part of a key that is its value",
       [](Parts& p) { p.read_call = [](Call& c) { c.head_dim = c.value_dim; }; }, "attend-latent"},
      {"v-with-k-strides", "Strides", "V is read with the strides of K",
       [](Parts& p) {
         p.read_call = [](Call& c) { std::ranges::copy(c.k_strides, c.v_strides); };
       }},
      {"q-assumed-dense", "Strides", "a query is taken to follow the last head of the one before",
       [](Parts& p) {
         p.read_call = [](Call& c) { c.q_strides[0] = c.query_heads * c.q_strides[1]; };
       }},
      {"pages-assumed-dense", "Strides", "a page of K is taken to follow the one before",
       [](Parts& p) {
         p.read_call = [](Call& c) { c.k_strides[0] = c.page_size * c.kv_heads * c.head_dim; };
       }},
      {"page-offset-signed", "Far pages", "a signed 32-bit offset wraps",
       [](Parts& p) {
         p.offset = [](Index elements) -> Index { return static_cast<std::int32_t>(elements); };
       }},
      {"page-offset-unsigned", "Far pages", "an unsigned 32-bit offset wraps",
       [](Parts& p) {
         p.offset = [](Index elements) -> Index { return static_cast<std::uint32_t>(elements); };
       }},
  };
}

}  // namespace

Faults feature_faults() {
  return joined({scale_and_query_faults(), window_faults(), logit_faults(), result_faults(),
                 byte_cache_faults(), layout_faults()});
}

}  // namespace scissorhands::toy::attend
