#include "gpu/engine/decoder.hpp"

#include <algorithm>

#include "gpu/engine/forward.hpp"
#include "gpu/engine/shortage.hpp"

namespace scissorhands::gpu {
namespace {

RunSettings checked(const Weights& weights, const RunSettings& settings) {
  const HeadShape& heads = weights.config.heads;
  const auto matches = [&](const CacheSettings& layer) {
    return layer.kv_heads == heads.kv_heads && layer.group == heads.group() &&
           layer.head_dim == heads.head_dim && layer.batch == settings.layers.front().batch;
  };
  if (settings.layers.size() != weights.layers.size() ||
      !std::ranges::all_of(settings.layers, matches)) {
    throw DeviceError("the caches do not have the model's shape");
  }
  const Index window = weights.config.narrowest_window();
  if (window > 0 && settings.most_positions > window) {
    throw Unsupported("the decoder has no sliding window, so this model runs for at most " +
                      std::to_string(window) + " tokens");
  }
  require_room(weights.config, weights.type, settings);
  return settings;
}

}  // namespace

Decoder::Decoder(const Weights& weights, const RunSettings& settings)
    : weights_(weights), workspace_(weights.config, weights.type, checked(weights, settings)) {
  // A step that feeds no sequence changes no cache, and gets all lazy set-up out of the way.
  send({.tokens = std::vector<std::int32_t>(workspace_.batch)});
  launch_step();
  step_ = std::make_unique<Graph>([&] { launch_step(); });
}

void Decoder::launch_step() {
  launch_forward(weights_, workspace_, static_cast<std::int32_t>(workspace_.batch), true,
                 [&](DeviceCache& cache) { cache.launch_step(workspace_.attention); });
}

void Decoder::send(const DecoderInput& input) const {
  if (std::ssize(input.ids) > workspace_.most_rows) throw DeviceError("too many tokens in a call");
  std::vector<std::int32_t> first_rows{0};
  std::vector<RowInput> rows;
  std::vector<Draw> draws;
  for (std::int64_t sequence = 0; sequence < std::ssize(input.tokens); ++sequence) {
    const std::int32_t first = workspace_.caches.front()->state(sequence).step;
    for (std::int32_t i = 0; i < input.tokens[sequence]; ++i) {
      const RowInput row{input.ids[rows.size()], first + i,
                         input.targets.empty() ? -1 : input.targets[rows.size()]};
      if (row.token < 0 || std::max(row.token, row.target) >= weights_.config.vocabulary) {
        throw DeviceError("a token id is outside the vocabulary");
      }
      if (row.position >= workspace_.most_positions) throw DeviceError("a sequence is too long");
      rows.push_back(row);
    }
    first_rows.push_back(static_cast<std::int32_t>(rows.size()));
    draws.push_back({input.temperature, input.top_p,
                     input.draws.empty() ? -1 : static_cast<float>(input.draws[sequence])});
  }
  // The graph's spare rows belong to no sequence, so nothing reads what becomes of them.
  rows.resize(std::max(rows.size(), workspace_.batch), {0, 0, -1});
  upload(workspace_.inputs, rows);
  upload(workspace_.attention.first_rows, first_rows);
  upload(workspace_.draws, draws);
}

void Decoder::feed(const DecoderInput& input) {
  for (const auto& cache : workspace_.caches) cache->require_room(input.tokens);
  send(input);
  if (std::ranges::max(input.tokens) <= 1) {
    for (const auto& cache : workspace_.caches) cache->follow(input.tokens);
    step_->replay();
    return;
  }
  const bool head = !input.targets.empty() || !input.draws.empty() || workspace_.taps.enabled();
  launch_forward(weights_, workspace_, static_cast<std::int32_t>(input.ids.size()), head,
                 [&](DeviceCache& cache) { cache.attend(workspace_.attention, input.tokens); });
}

void Decoder::evict() {
  for (const auto& cache : workspace_.caches) cache->evict();
}

void Decoder::reset(std::int64_t sequence) {
  for (const auto& cache : workspace_.caches) cache->reset(sequence);
}

}  // namespace scissorhands::gpu
