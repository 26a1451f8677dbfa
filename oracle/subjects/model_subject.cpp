#include "oracle/subjects/model_subject.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "oracle/contract/codes.hpp"
#include "oracle/contract/fields.hpp"
#include "oracle/subjects/answers.hpp"
#include "oracle/worker/structs.hpp"

namespace scissorhands {
namespace {

FloatType read_type(Index code, std::string_view what) {
  if (const auto type = value_of(code, kTypeCodes)) return *type;
  throw SubjectFault(SubjectFault::Kind::kError, fmt::format("{} was not filled in", what));
}

}  // namespace

ModelSubject::ModelSubject(Subject& subject, const ModelFiles& files, const ModelConfig& config,
                           FloatType type, std::optional<std::uint8_t> fill)
    : subject_(subject), config_(config), type_(type), fill_(fill) {
  if (!subject.info().has_model) {
    throw Unsupported("the subject has no table 'model', so it can run attention only");
  }
  if (const auto beyond = config.beyond_plain_decoder(); is_judged() && !beyond.empty()) {
    throw Unsupported(
        fmt::format("the judge of whole models has no stage for {}; use --scope attention",
                    fmt::join(beyond, ", ")));
  }
  if (is_judged()) taps_ = taps_of(config);
  Message request{
      {"verb", "model load"},
      {"folder", std::filesystem::absolute(files.require("config.json")).parent_path()}};
  put_members(request, sh_model_config{.type = code_of(type, kTypeCodes),
                                       .fill = fill ? int{*fill} : int{SH_NO_FILL},
                                       .guard_bytes = fill ? kGuardBytes : 0});
  const Message answer = subject.ask(request, Subject::RequestKind::kLongJob);
  checks_memory_ = answer.number("checks_memory") != 0;
  const auto info = members_in<sh_model_info>(answer);
  arithmetic_ = {read_type(info.matrix_type, "matrix_type"),
                 read_type(info.vector_type, "vector_type"), info.products_truncate != 0};
}

std::string ModelSubject::start(ModelRun run) {
  run_ = std::move(run);
  steps_.assign(run_.layers.front().batch, 0);
  most_steps_ = 0;
  Message request{{"verb", "model start"}};
  put_members(request, sh_run_config{.judged = is_judged() ? 1 : 0,
                                     .most_rows = run_.most_rows,
                                     .most_positions = run_.most_positions});
  request.set("layers", std::ssize(run_.layers));
  for (Index layer = 0; layer < std::ssize(run_.layers); ++layer) {
    CacheSetup& setup = run_.layers[layer];
    subject_.require_support(setup);
    setup.fill = fill_;
    request.set(Key("layer").numbered(layer), describe(setup).encode());
  }
  const Message answer = subject_.ask(request, Subject::RequestKind::kLongJob);
  return narrowed_profile(subject_.info().profile, answer["profile"]);
}

Index ModelSubject::room(Index sequence) const {
  Index most = run_.most_rows;
  for (const CacheSetup& layer : run_.layers) {
    most = std::min(most, longest_feed(layer.options, steps_[sequence]));
  }
  return most;
}

Message ModelSubject::request_for(const std::vector<SequenceFeed>& feeds,
                                  const Sampling& sampling) const {
  std::vector<std::int32_t> tokens, ids, targets, taps, strides;
  std::vector<double> draws;
  for (const SequenceFeed& feed : feeds) {
    tokens.push_back(static_cast<std::int32_t>(feed.ids.size()));
    ids.insert(ids.end(), feed.ids.begin(), feed.ids.end());
    targets.insert(targets.end(), feed.targets.begin(), feed.targets.end());
    targets.resize(ids.size(), -1);
    draws.push_back(feed.draw.value_or(0));
  }
  if (std::ranges::max(targets) < 0) targets.clear();
  if (std::ranges::none_of(feeds, [](const auto& feed) { return feed.draw.has_value(); })) {
    draws.clear();
  }
  for (const auto& [tap, width] : taps_) {
    for (const Index field : {tap.layer, static_cast<Index>(tap.stage), width}) {
      taps.push_back(static_cast<std::int32_t>(field));
    }
  }
  strides.reserve(run_.layers.size());
  for (const CacheSetup& layer : run_.layers) {
    strides.push_back(static_cast<std::int32_t>(held_stride(layer, most_steps_)));
  }
  return {{"verb", "model feed"},
          {"tokens", bytes_of(tokens)},
          {"ids", bytes_of(ids)},
          {"targets", bytes_of(targets)},
          {"draws", bytes_of(draws)},
          {"temperature", fmt::format("{}", sampling.temperature)},
          {"top_p", fmt::format("{}", sampling.top_p)},
          {"taps", bytes_of(taps)},
          {"held_strides", bytes_of(strides)}};
}

std::vector<SequenceResponse> ModelSubject::feed(const std::vector<SequenceFeed>& feeds,
                                                 const Sampling& sampling) {
  const Index batch = std::ssize(feeds);
  Index rows = 0;
  for (Index s = 0; s < batch; ++s) {
    rows += std::ssize(feeds[s].ids);
    most_steps_ = std::max(most_steps_, steps_[s] += std::ssize(feeds[s].ids));
  }
  const Message request = request_for(feeds, sampling);
  const Message answer = subject_.ask(request);
  subject_.require_use_of_virtual_gpu();
  const std::vector<double> scores = decode_all(
      field_of_size(answer, "log_probabilities", std::ssize(request["targets"])), FloatType::kF32);
  const auto chosen = integers(answer, "chosen", request["draws"].empty() ? 0 : batch);

  std::vector<SequenceResponse> responses(batch);
  for (Index s = 0, first = 0; s < batch; first += std::ssize(feeds[s++].ids)) {
    responses[s].log_probabilities = part_of(scores, rows, first, std::ssize(feeds[s].ids));
    if (feeds[s].draw) responses[s].chosen = chosen[s];
  }
  if (is_judged()) add_judged_parts(answer, feeds, rows, responses);
  return responses;
}

void ModelSubject::add_judged_parts(const Message& answer, const std::vector<SequenceFeed>& feeds,
                                    Index rows, std::vector<SequenceResponse>& responses) const {
  const Index batch = std::ssize(feeds);
  const auto for_each_sequence = [&](const auto& visit) {
    for (Index s = 0, first = 0; s < batch; first += std::ssize(feeds[s++].ids)) {
      visit(s, first, std::ssize(feeds[s].ids));
    }
  };
  Index number = 0;
  for (const auto& [tap, width] : taps_) {
    const std::string_view bytes =
        field_of_size(answer, Key("tap").numbered(number), 4 * rows * width);
    const std::string what =
        fmt::format("the type of the tap {} in layer {}", name(tap.stage), tap.layer);
    const TapRows shape{read_type(answer.number(Key("type").numbered(number++)), what), width};
    if (shape.type != type_ && (shape.type != FloatType::kF32 || tap.stage == Stage::kAttention)) {
      throw SubjectFault(SubjectFault::Kind::kError, fmt::format("{} is {}, in a model of {}", what,
                                                                 name(shape.type), name(type_)));
    }
    for_each_sequence([&, key = tap](Index s, Index first, Index count) {
      (responses[s].taps[key] = shape).bytes =
          bytes.substr(first * shape.row_bytes(), count * shape.row_bytes());
    });
  }
  for (Index layer = 0; layer < std::ssize(run_.layers); ++layer) {
    const CacheSetup& setup = run_.layers[layer];
    const Response all =
        read_cache_outputs(answer, layer, setup, rows, held_stride(setup, most_steps_));
    for_each_sequence([&](Index s, Index first, Index count) {
      responses[s].layers.push_back({.held = part_of(all.held, batch, s, 1),
                                     .k = side_part_of(all.k, rows, first, count),
                                     .v = side_part_of(all.v, rows, first, count)});
    });
  }
}

void ModelSubject::reset(Index sequence) {
  steps_[sequence] = 0;
  subject_.ask({{"verb", "model reset"}, {"sequence", std::to_string(sequence)}});
}

}  // namespace scissorhands
