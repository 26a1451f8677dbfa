#include "oracle/worker/attend_server.hpp"

#include <fmt/core.h>

#include <cmath>
#include <list>

#include "oracle/worker/placed_tensor.hpp"

namespace scissorhands {
namespace {

std::string choices_of(const sh_values& choices) {
  std::string lines;
  for (Index i = 0; choices.values != nullptr && i < choices.count; ++i)
    lines += std::isnan(choices.values[i]) ? "none\n" : fmt::format("{}\n", choices.values[i]);
  return lines;
}

Index element_bytes(std::int32_t format) {
  return format == SH_F32 ? 4 : format == SH_F16 || format == SH_BF16 ? 2 : 1;
}

/// The inputs of one call that may be strided, or spread over a pool.
class AttendInputs {
 public:
  AttendInputs(const Message& request, Buffers& buffers)
      : request_(request), buffers_(buffers), places_(request["page_places"].size() / 4) {
    request["page_places"].copy(reinterpret_cast<char*>(places_.data()), 4 * places_.size());
  }

  /// Sets the pointers and strides of q, k and v, and the scales.
  void place(sh_attend& step, bool is_latent) {
    const sh_cache_config& config = *step.config;
    const std::array<Index, 3> pool{step.pages, step.page_size, config.kv_heads};
    const TensorLayout q = layout({1, step.queries, config.query_heads}, config.head_dim,
                                  config.io_type, request_["q_strides"]);
    const TensorLayout k = layout(pool, config.head_dim, config.kv_format, request_["k_strides"]);
    const TensorLayout v =
        is_latent ? k : layout(pool, config.value_dim, config.kv_format, request_["v_strides"]);
    // With equal room, a kernel that mixes up the strides gives a wrong number and not a crash.
    const Index bytes = std::max(k.span_bytes(), v.span_bytes());
    step.q = input("q", {}, q, q.span_bytes());
    step.k = input("k", places_, k, bytes);
    step.v = is_latent ? step.k : input("v", places_, v, bytes);
    std::ranges::copy(std::span(q.strides).last<2>(), step.q_strides);
    std::ranges::copy(k.strides, step.k_strides);
    std::ranges::copy(v.strides, step.v_strides);
    const TensorLayout scales = layout(pool, 1, SH_F32, "");
    const auto scale = [&](const Key& key) {
      if (step.kv_scales != SH_SCALES_TOKEN || request_[key].empty())
        return buffers_.input<float>(key);
      return reinterpret_cast<const float*>(input(key, places_, scales, scales.span_bytes()));
    };
    step.k_scale = scale("k_scale");
    step.v_scale = scale("v_scale");
  }

  std::optional<Key> written_to() const {
    for (const auto& [key, tensor] : placed_) {
      if (!tensor.is_intact()) return key;
    }
    return std::nullopt;
  }

 private:
  /// `strides` replaces the last of a dense tensor's.
  static TensorLayout layout(const std::array<Index, 3>& shape, Index dim, std::int32_t format,
                             std::string_view strides) {
    TensorLayout all{
        shape, {shape[1] * shape[2] * dim, shape[2] * dim, dim}, dim, element_bytes(format)};
    const std::size_t bytes = std::min(strides.size(), sizeof all.strides);
    strides.copy(reinterpret_cast<char*>(all.strides.data()) + sizeof all.strides - bytes, bytes);
    return all;
  }

  const char* input(const Key& key, std::span<const std::int32_t> places, const TensorLayout& where,
                    Index bytes) {
    if (places.empty() && request_["k_strides"].empty()) return buffers_.input<char>(key);
    const auto fill = static_cast<char>(request_.number("pool_fill"));
    return placed_.emplace_back(key, PlacedTensor(request_[key], places, where, bytes, fill))
        .second.data();
  }

  const Message& request_;
  Buffers& buffers_;
  std::vector<std::int32_t> places_;
  std::list<std::pair<Key, PlacedTensor>> placed_;
};

}  // namespace

void describe_attend_table(const sh_attend_table& table, Message& hello) {
  put_members(hello, table);
  hello.set("attends_only", 1);
  hello.set("takes_out", 1);
  hello.set("places_pages", 1);
  hello.set("page_sizes", lines_of(table.page_sizes));
  hello.set("value_dims", lines_of(table.value_dims));
  hello.set("query_lengths", choices_of(table.query_lengths));
  hello.set("sliding_windows", choices_of(table.sliding_windows));
  hello.set("softcaps", choices_of(table.softcaps));
  hello.set("sink_logits", choices_of(table.sink_logits));
  hello.set("alibi_slopes", choices_of(table.alibi_slopes));
}

Message call_attend(const sh_attend_table& table, const sh_cache_config& config,
                    const Message& request) {
  Buffers buffers(request);
  AttendInputs inputs(request, buffers);
  auto step = members_in<sh_attend>(request);
  step.config = &config;
  try {
    inputs.place(step, (table.features & SH_BIT(SH_LATENT)) != 0);
  } catch (const std::bad_alloc&) {
    return reply("no room", "the worker has no memory for the pool");
  }
  const Index heads = step.queries * config.query_heads;
  step.out = buffers.output<char>("out", heads * config.value_dim * element_bytes(config.io_type));
  step.lse = buffers.output<float>("lse", table.lse == SH_LSE_NONE ? 0 : heads);
  step.lengths = buffers.input<std::int32_t>("lengths");
  step.table = buffers.input<std::int32_t>("table");
  step.indptr = buffers.input<std::int32_t>("indptr");
  step.indices = buffers.input<std::int32_t>("indices");
  step.last_page_len = buffers.input<std::int32_t>("last_page_len");
  step.query_lengths = buffers.input<std::int32_t>("query_lengths");
  step.sink_logits = buffers.input<float>("sink_logits");
  step.alibi_slopes = buffers.input<float>("alibi_slopes");
  if (Message outcome = call(table.attend, &step); !is_ok(outcome)) return outcome;
  if (const auto key = inputs.written_to())
    return reply("stray write", "a write to or beside the input '" + key->text() + "'");
  return buffers.collect();
}

}  // namespace scissorhands
