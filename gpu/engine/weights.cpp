#include "gpu/engine/weights.hpp"

#include <algorithm>
#include <cstring>

#include "gpu/engine/shortage.hpp"
#include "gpu/kernels/stages.hpp"
#include "gpu/runtime/gemm.hpp"
#include "gpu/runtime/host_floats.hpp"

namespace scissorhands::gpu {
namespace {

using namespace host_floats;

constexpr Index kRowsPerCopy = 256;
// A block of this many rows and columns is in the cache, whichever way the file orders them.
constexpr Index kColumnsPerBlock = 64;

float element_of(const StoredMatrix& matrix, const char* bytes) {
  std::uint32_t bits = 0;
  if (matrix.type == FloatType::kF32) {
    std::memcpy(&bits, bytes, 4);
    return bits_to_float(bits);
  }
  std::memcpy(&bits, bytes, 2);
  return matrix.type == FloatType::kF16 ? f16_to_float(bits) : bits_to_float(bits << 16);
}

/// Row-major, rounded to `type`.
std::vector<std::uint8_t> convert(const StoredMatrix& matrix, Format type) {
  if (matrix.type == FloatType::kF64) throw Unsupported("the weights are f64; save them as f32");
  const Index size = element_bytes(type);
  const Index step = matrix.column_stride * byte_size(matrix.type);
  std::vector<std::uint8_t> bytes(matrix.rows * matrix.columns * size);
  for (Index first = 0; first < matrix.columns; first += kColumnsPerBlock) {
    const Index count = std::min(kColumnsPerBlock, matrix.columns - first);
    for (Index row = 0; row < matrix.rows; ++row) {
      const char* from = matrix.at(row, first);
      std::uint8_t* to = &bytes[(row * matrix.columns + first) * size];
      for (Index i = 0; i < count; ++i) {
        const float x = element_of(matrix, from + i * step);
        if (type == Format::kF32) {
          std::memcpy(to + 4 * i, &x, 4);
          continue;
        }
        const std::uint16_t bits = type == Format::kF16 ? float_to_f16(x) : float_to_bf16(x);
        if (type == Format::kF16 && (bits & 0x7FFF) == 0x7C00) {
          throw Unsupported("a weight does not fit f16; use bf16 or f32");
        }
        std::memcpy(to + 2 * i, &bits, 2);
      }
    }
  }
  return bytes;
}

void send(const StoredMatrix& matrix, Format type, DeviceBytes to) {
  for (Index first = 0; matrix && first < matrix.rows; first += kRowsPerCopy) {
    upload(to + first * matrix.columns * element_bytes(type),
           convert(matrix.middle_rows(first, std::min(kRowsPerCopy, matrix.rows - first)), type));
  }
}

void send(const StoredMatrix& vector, DevicePtr<float> to) {
  send(vector, Format::kF32, to.as<std::uint8_t>());
}

void send(const NormWeights& norm, const DeviceNorm& to) {
  send(norm.gain, to.gain);
  send(norm.bias, to.bias);
}

void stack(std::initializer_list<LinearWeights> parts, Format type, const DeviceMatrix& to) {
  std::int64_t row = 0;
  for (const LinearWeights& part : parts) {
    send(part.weight, type, to.data + row * to.columns * element_bytes(type));
    send(part.bias, to.bias + row);
    row += part.weight.rows;
  }
}

void require_known_steps(const ModelConfig& config) {
  std::string lacked = config.attention_softcap > 0 ? "a soft cap on attention" : "";
  for (const std::string_view name : config.beyond_plain_decoder())
    lacked.append(lacked.empty() ? "" : ", ").append(name);
  if (!lacked.empty()) throw Unsupported("the decoder lacks what this model has: " + lacked);
}

}  // namespace

Weights::Weights(ModelConfig description, Format activation_type, const MemoryChecks& checks)
    : config(std::move(description)), type(activation_type), memory(checks) {
  require_known_steps(config);
  const auto matrix = [&](const char* name, Index rows, Index columns, bool bias = false) {
    if (std::max(rows, columns) > kLargestVocabulary) {
      throw Unsupported(std::string(name) + " have more than 2^24 rows or columns");
    }
    return DeviceMatrix{memory.allocate<std::uint8_t>(name, {rows, columns, element_bytes(type)}),
                        static_cast<std::int32_t>(rows), static_cast<std::int32_t>(columns),
                        memory.allocate<float>("a bias", {bias ? rows : 0})};
  };
  const Index width = config.width;
  const auto norm = [&] {
    const Index size = config.norm_has_weights ? width : 0;
    return DeviceNorm{
        memory.allocate<float>("a norm's gain", {size}),
        memory.allocate<float>("a norm's bias", {config.norm == NormKind::kLayer ? size : 0})};
  };

  const Index embedded = config.embedding_width;
  tokens = matrix("the token embeddings", config.vocabulary, embedded);
  head = config.tied_head ? tokens : matrix("the head's weights", config.vocabulary, embedded);
  if (!config.rope) {
    positions = matrix("the position embeddings", config.context + config.position_offset, width);
  }
  if (embedded != width) {
    project_in = matrix("the inward projection's weights", width, embedded);
    project_out = matrix("the outward projection's weights", embedded, width);
  }
  const HeadShape& heads = config.heads;
  const Index inner = config.mlp_width * (config.gated_mlp ? 2 : 1);
  for (Index layer = 0; layer < config.layers; ++layer) {
    layers.push_back(
        {.attention_norm = norm(),
         .mlp_norm = norm(),
         .qkv = matrix("the q, k and v weights", heads.query_width() + 2 * heads.kv_width(), width,
                       config.qkv_bias),
         .inner = matrix("the up weights", inner, width, config.mlp_bias),
         .output = matrix("the output weights", width, heads.query_width(), config.output_bias),
         .down = matrix("the down weights", width, config.mlp_width, config.mlp_bias)});
  }
  if (config.final_norm) final_norm = norm();
}

std::unique_ptr<Weights> allocate_weights(const ModelConfig& config, Format type,
                                          const MemoryChecks& checks) {
  prepare_gemm();
  require_room("the weights", Weights(config, type, {.measure_only = true}).memory.bytes(),
               type == Format::kF32 ? "f16 or bf16 would halve them" : "use a smaller model");
  return std::make_unique<Weights>(config, type, checks);
}

void upload_weights(const Checkpoint& checkpoint, const Weights& weights) {
  const Format type = weights.type;
  send(checkpoint.token_embedding, type, weights.tokens.data);
  if (!weights.config.tied_head) send(checkpoint.head, type, weights.head.data);
  send(checkpoint.position_embedding, type, weights.positions.data);
  stack({checkpoint.project_in}, type, weights.project_in);
  stack({checkpoint.project_out}, type, weights.project_out);
  send(checkpoint.final_norm, weights.final_norm);
  for (std::size_t number = 0; number < weights.layers.size(); ++number) {
    const LayerWeights& from = checkpoint.layers[number];
    const DeviceLayer& to = weights.layers[number];
    send(from.attention_norm, to.attention_norm);
    send(from.mlp_norm, to.mlp_norm);
    stack({from.query, from.key, from.value}, type, to.qkv);
    stack({from.gate, from.up}, type, to.inner);
    stack({from.output}, type, to.output);
    stack({from.down}, type, to.down);
  }
}

}  // namespace scissorhands::gpu
