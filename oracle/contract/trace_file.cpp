#include "oracle/contract/trace_file.hpp"

#include "oracle/contract/setup_file.hpp"
#include "reference/base/errors.hpp"
#include "reference/checkpoint/safetensors.hpp"

namespace scissorhands {
namespace {

/// `tensor` is "k" or "v".
SideTensors read_side_tensors(const TensorFile& file, std::string_view tensor, const Trace& trace) {
  const HeadShape& heads = trace.setup.heads;
  SideTensors all;
  for (const SideTensor& side : codec_of(trace.setup.options.kv).side_tensors()) {
    all.push_back(file.require(fmt::format("{}_{}", tensor, side.name),
                               {side.type ? dtype_of(*side.type) : "U8"},
                               {trace.steps, heads.kv_heads, side.width(heads.head_dim)})
                      .values());
  }
  return all;
}

void check_drop_steps(const Trace& trace) {
  for (Index i = 0; i < std::ssize(trace.dropped_at); ++i) {
    const Index position = i / trace.setup.heads.kv_heads;
    const double step = trace.dropped_at[i];
    if (step != 0 &&
        (step <= static_cast<double>(position) || step > static_cast<double>(trace.steps))) {
      throw InputError(
          "{}: dropped_at is {} for position {}, which is held only in steps {} to "
          "{}; steps count from 1, and 0 means never",
          trace.source, step, position, position + 1, trace.steps);
    }
  }
}

}  // namespace

Trace read_trace(const Path& path) {
  const TensorFile file = read_safetensors(path);
  require_format(file, "scissorhands-trace", 1);
  Trace trace{.source = path.string(), .setup = read_cache_setup(file)};
  const Tensor& q = file.tensors.at("q");
  const Tensor& out = file.require("out", {"F32", "F16", "BF16"}, q.shape);
  trace.output_type = out.float_type().value_or(trace.setup.type);
  trace.profile = file.metadata.contains("profile") ? file.metadata.at("profile") : "strict";
  trace.steps = q.shape[0];
  trace.q = q.values();
  trace.k = file.tensors.at("k").values();
  trace.v = file.tensors.at("v").values();
  trace.out = out.values();
  trace.dropped_at =
      file.require("dropped_at", {"I32", "I64"}, {trace.steps, trace.setup.heads.kv_heads})
          .values();
  check_drop_steps(trace);
  trace.stored_k = read_side_tensors(file, "k", trace);
  trace.stored_v = read_side_tensors(file, "v", trace);
  return trace;
}

}  // namespace scissorhands
