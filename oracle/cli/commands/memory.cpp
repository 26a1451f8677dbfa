#include <cmath>
#include <utility>

#include "oracle/cli/commands/commands.hpp"
#include "oracle/cli/flags/cache_flags.hpp"
#include "oracle/cli/flags/model_flags.hpp"
#include "oracle/quality/memory_report.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

constexpr Index kLargestDimension = 65536;

Index read_gibibytes(const Invocation& call, const std::string& option) {
  const double size = call.real(option);
  if (size < 0 || size > 1e9) throw InputError("--{}: must be from 0 to 1e9 GiB", option);
  return std::llround(size * 0x1p30);
}

Exit run(Invocation& call) {
  MemoryRequest request;
  if (call.has("model")) {
    const ModelConfig config = read_config(find_config(call, call.text("model")));
    request.model.sliding_windows = config.sliding_windows;
    call.default_to("layers", std::to_string(config.layers));
    call.default_to("kv-heads", std::to_string(config.heads.kv_heads));
    call.default_to("head-dim", std::to_string(config.heads.head_dim));
    call.default_to("context", std::to_string(config.context));
    request.weight_bytes = 2 * config.parameter_count();
  } else if (!call.has("layers")) {
    throw InputError("give --model, or --layers, --kv-heads, --head-dim and --context");
  }
  ModelConfig& model = request.model;
  model.layers = call.integer("layers", 1, kLargestDimension);
  // With another number of layers than the model's, its pattern of windows repeats or is cut.
  const std::vector<Index> pattern = std::exchange(model.sliding_windows, {});
  for (Index layer = 0; layer < model.layers && !pattern.empty(); ++layer)
    model.sliding_windows.push_back(pattern[layer % pattern.size()]);
  model.heads.query_heads = model.heads.kv_heads = call.integer("kv-heads", 1, kLargestDimension);
  model.heads.head_dim = call.integer("head-dim", 1, kLargestDimension);
  request.batch = call.integer("batch", 1);
  request.context = call.integer("context", 1);
  request.cache = read_cache(call);
  set_prompt(request.cache, request.context, "--context");
  request.device_bytes = read_gibibytes(call, "device-memory");
  if (call.has("weight-memory")) request.weight_bytes = read_gibibytes(call, "weight-memory");
  call.print(present(estimate_memory(request)));
  return Exit::kDone;
}

}  // namespace

Command memory_command() {
  return {
      .name = "memory",
      .summary = "Work out cache sizes and the largest batch, without loading any weights",
      .options = Options{{"model", "M",
                          "a folder, a Hugging Face name, a config.json, opt-6.7b or llama-3-8b"},
                         {"layers", "N", "in place of the model's"},
                         {"kv-heads", "N", "in place of the model's"},
                         {"head-dim", "N", "in place of the model's"},
                         {"batch", "N", "sequences", "1"},
                         {"context", "N", "tokens in each (default: the model's context)"},
                         {"device-memory", "GIB", "of all devices together", "80"},
                         {"weight-memory", "GIB", "default: the model's parameters at 16 bits"}} +
                 cache_options("f16"),
      .example =
          "scissorhands memory --layers 80 --kv-heads 64 --head-dim 128 --batch 128 --context 2048",
      .run = run};
}

}  // namespace scissorhands
