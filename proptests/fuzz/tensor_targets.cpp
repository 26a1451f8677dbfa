// Files of tensors, and the models that are made of them.
#include <algorithm>

#include "oracle/cases/case_file.hpp"
#include "oracle/contract/trace_file.hpp"
#include "proptests/fuzz/targets.hpp"
#include "reference/checkpoint/checkpoint.hpp"
#include "reference/checkpoint/safetensors.hpp"
#include "reference/checkpoint/torch_file.hpp"

namespace scissorhands::fuzz {
namespace {

/// The sanitizers cannot see a read past the end of a mapped file, so this compares addresses.
void require_inside(const TensorFile& file) {
  const std::string_view bytes = static_cast<const MappedFile*>(file.owners.front().get())->bytes();
  for (const auto& [name, tensor] : file.tensors) {
    const auto count = element_count(tensor.shape);
    require(count && tensor.strides.size() == tensor.shape.size(), "a tensor has a shape");
    if (count == 0) continue;
    Index last = 0;
    for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      last += (tensor.shape[axis] - 1) * tensor.strides[axis];
    }
    const std::string_view extent(tensor.data, (last + 1) * dtype_size(tensor.dtype).value_or(0));
    const auto lies_in = [&](std::string_view memory) {
      return std::less_equal{}(memory.begin(), extent.begin()) &&
             std::less_equal{}(extent.end(), memory.end());
    };
    const auto lies_in_inflated = [&](const std::shared_ptr<const void>& owner) {
      return lies_in(*static_cast<const std::string*>(owner.get()));
    };
    require(
        lies_in(bytes) || std::any_of(file.owners.begin() + 1, file.owners.end(), lies_in_inflated),
        "a tensor lies inside its file");
    if (tensor.float_type() && count < 4096) {
      require(std::ssize(tensor.values()) == count, "a tensor has the elements of its shape");
    }
  }
}

void check_call(const AttentionCall& call, const CacheSetup& setup) {
  require(call.rows() <= setup.batch && std::ssize(call.query_lengths) == call.rows() &&
              std::ranges::min(call.lengths) >= 0 &&
              std::ranges::max(call.lengths) <= setup.options.budget + 1,
          "a call's rows are within its setup");
  require(std::ssize(call.q) == call.queries() * setup.heads.query_width() &&
              std::ssize(call.k) == call.tokens() * setup.heads.kv_width() &&
              std::ssize(call.v) == call.tokens() * setup.value_width(),
          "a call has its queries, and a key and a value for each token");
  require(std::ssize(call.k_scale) == scale_count(setup, call.tokens()) &&
              call.v_scale.size() == call.k_scale.size(),
          "a call has a scale for all its codes");
}

void check_trace(const Trace& trace) {
  for (const AttentionCall& call : trace.calls) check_call(call, trace.setup);
  require(trace.answers.size() == trace.calls.size(), "a trace has an answer for each call");
  if (!trace.calls.empty()) return;
  const HeadShape& heads = trace.setup.heads;
  require(std::ssize(trace.q) == trace.steps * heads.query_width() &&
              std::ssize(trace.k) == trace.steps * heads.kv_width() &&
              std::ssize(trace.dropped_at) == trace.steps * heads.kv_heads &&
              trace.out.size() == trace.q.size() && trace.v.size() == trace.k.size(),
          "a trace has a row for each step");
}

void check_case(const Case& test) {
  for (const AttentionCall& call : test.attention_calls) check_call(call, test.setup);
  for (const PromptCall& call : test.prompts) {
    require(call.observe <= call.keep && call.keep <= call.tokens &&
                std::ssize(call.q) == call.tokens * test.setup.heads.query_width() &&
                std::ssize(call.k) == call.tokens * test.setup.heads.kv_width(),
            "a prompt has its tokens, and keeps some of them");
  }
  for (const SelectionCall& call : test.selections) {
    require(call.count <= call.slots && std::ranges::max(call.lengths) <= call.slots &&
                std::ssize(call.scores) == starts_of(call.lengths).back(),
            "a selection has a score for each slot in use");
  }
  for (const Call& call : test.calls) {
    Index rows = 0;
    for (const Index tokens : call.feed.tokens) rows += tokens;
    require(call.reset ? *call.reset < test.setup.batch
                       : std::ssize(call.feed.tokens) == test.setup.batch,
            "a call is for the sequences of its batch");
    require(std::ssize(call.feed.q) == rows * test.setup.heads.query_width() &&
                std::ssize(call.feed.k) == rows * test.setup.heads.kv_width() &&
                call.feed.v.size() == call.feed.k.size(),
            "a call has a row for each token");
  }
}

}  // namespace

/// An input that begins with a brace is a header, a NUL and the data, and is given its length here
/// so that the header can grow and shrink. Any other is the file as it is.
bool tensor_file(const Input& input) {
  std::string bytes(input.bytes);
  if (const auto end = bytes.find('\0'); bytes.starts_with('{') && end != std::string::npos) {
    bytes = bytes_of(std::vector<std::uint64_t>{end}) + bytes.erase(end, 1);
  }
  const Path path = input.save("tensors", bytes);
  std::string format;
  if (!accepts([&] {
        TensorFile file = read_safetensors(path);
        require_inside(file);
        format = file.metadata["format"];
      })) {
    return false;
  }
  if (format.ends_with("trace")) return accepts([&] { check_trace(read_trace(path)); });
  if (format.ends_with("case")) return accepts([&] { check_case(load_case(path)); });
  return true;
}

bool torch_file(const Input& input) {
  return accepts([&] { require_inside(read_torch_file(input.save("weights", input.bytes))); });
}

/// A config.json and an index, whose shards are named FAMILY+FILE after the tiny checkpoints.
bool model(const Input& input) {
  const Path config = input.save("config.json", input.part(0));
  const bool pickled = input.part(1).find(".bin") != std::string_view::npos;
  const std::string index =
      pickled ? "pytorch_model.bin.index.json" : "model.safetensors.index.json";
  const ModelFiles files("model", [&](std::string file) -> std::optional<Path> {
    require(file.find('/') == std::string::npos && file != "..", "a name stays in its folder");
    if (file == "config.json") return config;
    if (file == index) return input.save(index, input.part(1));
    if (const auto plus = file.find('+'); plus != std::string::npos && plus > 0) file[plus] = '/';
    const Path shard = Path(SCISSORHANDS_SOURCE_DIR) / "data/golden/families" / file;
    std::error_code missing;
    return std::filesystem::is_regular_file(shard, missing) ? std::optional(shard) : std::nullopt;
  });
  accepts([&] { read_end_tokens(config); });
  return accepts([&] {
    require(read_config(config).parameter_count() > 0, "a model has parameters");
    const Checkpoint loaded = load_checkpoint(files);
    require(std::ssize(loaded.layers) == loaded.config.layers &&
                loaded.head.rows == loaded.config.vocabulary,
            "the weights agree with the config");
  });
}

}  // namespace scissorhands::fuzz
