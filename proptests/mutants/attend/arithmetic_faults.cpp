// Arithmetic that is coarser than the declared profile allows, or wrong under any.
#include "proptests/mutants/attend/catalogue.hpp"

namespace scissorhands::toy::attend {
namespace {

template <int fraction_bits>
float cut(float x, const Formats&) {
  return cut_to(x, fraction_bits);
}

Faults faults_of_tensor_core_kernels() {
  const char* kind = "Precision";
  return {
      {"accumulator-14-bits", kind, "the sums are cut to 14 bits after every 32 tokens",
       [](Parts& p) { p.round_after_tile = round_each<cut<13>>; }, "attend-plain-bf16"},
      {"maximum-starts-finite", kind, "the running maximum starts at −100,000",
       [](Parts& p) { p.first_peak = -1e5F; }, "attend-plain-f16"},
      {"products-in-fp16", kind, "q·k is rounded and summed in fp16",
       [](Parts& p) { p.product = dot<to_16_bits, to_16_bits>; }, "attend-plain-f16"},
  };
}

void always_use_bf16(Parts& p) {
  p.read_call = [](Call& c) { c.formats.narrow = FloatType::kBF16; };
}

void always_use_e5m2(Parts& p) {
  p.read_call = [](Call& c) { c.formats.fp8 = ByteFormat::kE5M2; };
}

/// Each is a little worse than the item of its base's profile allows.
Faults faults_under_each_item() {
  const char* kind = "Profiles";
  return {
      {"parts-truncated", kind, "16-bit partial outputs are cut, not rounded",
       [](Parts& p) {
         p.round_part = [](std::span<float> output, Formats formats) {
           for (float& y : output) y = cut_to(y, formats.narrow == FloatType::kBF16 ? 7 : 10);
         };
       },
       "attend-parts16"},
      {"dequantised-to-bf16", kind, "codes are widened to bf16 where fp16 is due", always_use_bf16,
       "attend-dequant16"},
      {"products-summed-in-16", kind, "16-bit products are summed in 16 bits too",
       [](Parts& p) { p.accumulate = add_weighted<to_16_bits, to_16_bits>; }, "attend-products16"},
      {"logits-in-bf16", kind, "logits are bf16 where fp16 is due", always_use_bf16,
       "attend-logits16"},
      {"sums-in-bf16", kind, "sums are bf16 where fp16 is due", always_use_bf16, "attend-sums16"},
      {"tf32-of-7-bits", kind, "queries keep 7 fraction bits, not 10",
       [](Parts& p) { p.round_query = round_each<cut<7>>; }, "attend-tf32"},
      {"lag-skips-rescale", kind, "a small rise moves the maximum, but rescales nothing",
       [](Parts& p) {
         p.lag = 0;
         p.rescale = [](float rise) { return rise < std::log(256.0F) ? 1 : std::exp(-rise); };
       },
       "attend-lag"},
      {"tanh-in-fp16", kind, "tanh is rounded to fp16",
       [](Parts& p) { p.tanh = [](float x) { return to_f16(std::tanh(x)); }; },
       "attend-tanh-from-exp"},
      {"tanh-in-bf16", kind, "tanh is rounded to bf16",
       [](Parts& p) { p.tanh = [](float x) { return to_bf16(std::tanh(x)); }; },
       "attend-coarse-tanh"},
      {"weights-in-e5m2", kind, "weights are E5M2 beside an E4M3 cache", always_use_e5m2,
       "attend-p8"},
      {"queries-in-e5m2", kind, "queries are E5M2 beside an E4M3 cache", always_use_e5m2,
       "attend-q8"},
      {"sums-of-10-bits", kind, "the weighted values are summed in 10 bits, not 14",
       [](Parts& p) { p.accumulate = add_weighted<unrounded, cut<9>>; }, "attend-sums14"},
  };
}

}  // namespace

Faults arithmetic_faults() {
  return joined({faults_of_tensor_core_kernels(), faults_under_each_item()});
}

}  // namespace scissorhands::toy::attend
