#include "oracle/worker/model_server.hpp"

#include <utility>

#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

/// The addresses of `items`, then null.
template <class T>
std::vector<T*> addresses(std::vector<T>& items) {
  std::vector<T*> list;
  list.reserve(items.size() + 1);
  for (T& item : items) list.push_back(&item);
  list.push_back(nullptr);
  return list;
}

/// The request lists (layer, stage, width) for each.
std::vector<sh_tap> make_taps(const Message& request, Index rows, Buffers& buffers) {
  const auto* wanted = buffers.input<std::int32_t>("taps");
  std::vector<sh_tap> taps(request["taps"].size() / (3 * sizeof(std::int32_t)));
  for (std::size_t i = 0; i < taps.size(); ++i, wanted += 3) {
    taps[i] = {.size = sizeof(sh_tap),
               .stage = wanted[1],
               .layer = wanted[0],
               .width = wanted[2],
               .values = buffers.output<float>(Key("tap").numbered(i), rows * wanted[2])};
  }
  return taps;
}

}  // namespace

Message ModelServer::answer(const Message& request) {
  const std::string_view verb = request["verb"];
  if (verb == "model load") return load(request);
  if (model_ == nullptr) return reply("failed", "no model is loaded");
  if (verb == "model start") return start(request);
  if (layers_.empty()) return reply("failed", "no run has been started");
  if (verb == "model feed") return feed(request);
  if (verb == "model reset") return call(table_.reset, model_, request.number("sequence"));
  return reply("failed", "the worker did not expect the request " + quote(verb));
}

Message ModelServer::load(const Message& request) {
  if (model_ != nullptr) table_.unload(std::exchange(model_, nullptr));
  layers_.clear();
  const std::string folder(request["folder"]);
  auto config = members_in<sh_model_config>(request);
  config.folder = folder.c_str();
  sh_model_info info{.size = sizeof(sh_model_info)};
  Message outcome = call(table_.load, &config, &model_, &info);
  if (!is_ok(outcome)) model_ = nullptr;
  put_members(outcome, info);
  outcome.set("checks_memory", table_.check_guards != nullptr ? 1 : 0);
  return outcome;
}

Message ModelServer::start(const Message& request) {
  layers_.clear();
  std::vector<const sh_cache_config*> layers(request.number("layers") + 1);
  for (std::size_t i = 0; i + 1 < layers.size(); ++i) {
    layers[i] = layers_.emplace_back(request.nested(Key("layer").numbered(i))).get();
  }
  auto config = members_in<sh_run_config>(request);
  config.layers = layers.data();
  judged_ = config.judged != 0;
  sh_run_info info{.size = sizeof(sh_run_info)};
  Message outcome = call(table_.start, model_, &config, &info);
  if (!is_ok(outcome)) layers_.clear();
  put_members(outcome, info);
  outcome.set("profile", text_or(info.profile, ""));
  return outcome;
}

Message ModelServer::feed(const Message& request) {
  Buffers buffers(request);
  const Index rows = std::ssize(request["ids"]) / 4;
  const Index batch = layers_.front().get()->batch;
  sh_model_feed feed{
      .size = sizeof(sh_model_feed),
      .tokens = buffers.input<std::int32_t>("tokens"),
      .ids = buffers.input<std::int32_t>("ids"),
      .targets = buffers.input<std::int32_t>("targets"),
      .log_probabilities =
          buffers.output<float>("log_probabilities", request["targets"].empty() ? 0 : rows),
      .draws = buffers.input<double>("draws"),
      .temperature = parse_real(request["temperature"], "temperature"),
      .top_p = parse_real(request["top_p"], "top_p"),
      .chosen = buffers.output<std::int32_t>("chosen", request["draws"].empty() ? 0 : batch)};

  std::vector<sh_tap> taps = make_taps(request, rows, buffers);
  std::vector<sh_feed> layers(judged_ ? layers_.size() : 0);
  const auto* strides = buffers.input<std::int32_t>("held_strides");
  for (std::size_t i = 0; i < layers.size(); ++i) {
    layers[i] = {.size = sizeof(sh_feed), .tokens = feed.tokens, .held_stride = strides[i]};
    add_cache_outputs(layers[i], *layers_[i].get(), i, buffers);
  }
  const std::vector<sh_tap*> tap_list = addresses(taps);
  const std::vector<sh_feed*> layer_list = addresses(layers);
  if (judged_) {
    feed.taps = tap_list.data();
    feed.layers = layer_list.data();
  }

  if (Message outcome = call(table_.feed, model_, &feed); !is_ok(outcome)) return outcome;
  if (judged_) {
    if (Message guards = call_check_guards(table_.check_guards, model_); !is_ok(guards)) {
      return guards;
    }
  }
  Message result = buffers.collect();
  for (std::size_t i = 0; i < taps.size(); ++i) result.set(Key("type").numbered(i), taps[i].type);
  return result;
}

}  // namespace scissorhands
