#include "oracle/cases/case_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/crc.hpp>

#include "oracle/contract/calls_file.hpp"
#include "oracle/contract/choices_file.hpp"
#include "oracle/contract/setup_file.hpp"
#include "oracle/judge/eviction/rule.hpp"
#include "reference/base/errors.hpp"
#include "reference/checkpoint/safetensors.hpp"

namespace scissorhands {
namespace {

constexpr std::string_view kFormat = "scissorhands-case";
// A whole cache's case is still written as version 1, which every release reads.
constexpr Index kCacheVersion = 1;
// Calls of attention were saved as version 2 before they had features.
constexpr Index kPlainAttentionVersion = 2;
constexpr Index kAttentionVersion = 3;
constexpr Index kPromptVersion = 4;
constexpr Index kSelectionVersion = 5;
// A real model's layer may have a window or a cap, which a reader of version 1 would pass over.
constexpr Index kCacheWithFeaturesVersion = 6;
constexpr std::array<std::string_view, 2> kFeaturesOfCaches{"sliding_window", "softcap"};
// In the order of Role.
constexpr std::array kVersions{kCacheVersion, kAttentionVersion, kPromptVersion, kSelectionVersion};
constexpr std::int32_t kReset = -1;
constexpr Index kMostHeads = 65536;
constexpr Index kMostCounts = Index{1} << 24;

/// Hands out the rows of a tensor in order.
class RowReader {
 public:
  explicit RowReader(const Tensor& tensor)
      : values_(tensor.values()), width_(tensor.shape[1] * tensor.shape[2]) {}

  Index rows_left() const { return (std::ssize(values_) - next_) / width_; }
  std::vector<double> take(Index rows) {
    next_ += rows * width_;
    return {values_.begin() + next_ - rows * width_, values_.begin() + next_};
  }

 private:
  std::vector<double> values_;
  Index width_;
  Index next_ = 0;
};

/// Refuses the tensor that has a row for each call, unless a condition holds.
struct TableCheck {
  const TensorFile& file;
  std::string_view table;

  void operator()(bool condition, std::string_view problem) const {
    if (condition) return;
    throw InputError("{}: '{}' {}; the file is damaged", file.path.string(), table, problem);
  }
};

std::vector<Call> read_calls(const TensorFile& file, const CacheSetup& setup) {
  const TableCheck require{file, "calls"};
  RowReader q(file.tensors.at("q"));
  RowReader k(file.tensors.at("k"));
  RowReader v(file.tensors.at("v"));
  const std::vector<double> table = file.tensors.at("calls").values();
  std::vector<Call> calls;
  std::vector<Index> steps(setup.batch);
  for (Index first = 0; first < std::ssize(table); first += setup.batch) {
    Call& call = calls.emplace_back();
    Index rows = 0;
    for (Index sequence = 0; sequence < setup.batch; ++sequence) {
      const auto tokens = static_cast<std::int32_t>(table[first + sequence]);
      if (tokens == kReset && !call.reset) {
        call.reset = sequence;
        steps[sequence] = 0;
        continue;
      }
      require(tokens >= 0 && tokens <= longest_feed(setup.options, steps[sequence]),
              "has a count that is negative or spans an eviction");
      steps[sequence] += tokens;
      rows += tokens;
      call.feed.tokens.push_back(tokens);
    }
    require(rows <= q.rows_left() && (!call.reset || rows == 0), "feeds tokens that are not there");
    call.feed =
        call.reset ? Feed{} : Feed{call.feed.tokens, q.take(rows), k.take(rows), v.take(rows)};
  }
  require(q.rows_left() == 0, "leaves tokens unfed");
  return calls;
}

std::vector<AttentionCall> read_plain_calls(const TensorFile& file, Index batch) {
  const TableCheck require{file, "lengths"};
  RowReader q(file.tensors.at("q"));
  RowReader k(file.tensors.at("k"));
  RowReader v(file.tensors.at("v"));
  const std::vector<double> table = file.tensors.at("lengths").values();
  std::vector<AttentionCall> calls;
  for (Index number = 0; number < std::ssize(table) / batch; ++number) {
    std::vector<std::int32_t> lengths;
    Index tokens = 0;
    for (const double length : row_of(table, number, batch)) {
      require(length >= 0, "has one that is negative");
      if (length > 0) tokens += lengths.emplace_back(static_cast<std::int32_t>(length));
    }
    const Index rows = std::ssize(lengths);
    require(rows > 0, "has a call without a row");
    require(rows <= q.rows_left() && tokens <= k.rows_left(),
            "calls for tokens that are not there");
    calls.push_back({lengths, std::vector<std::int32_t>(rows, 1), q.take(rows), k.take(tokens),
                     v.take(tokens)});
  }
  require(!calls.empty(), "has no call");
  require(q.rows_left() == 0 && k.rows_left() == 0, "leaves tokens unused");
  return calls;
}

/// The width of the tensor that has a row for each call.
Index read_batch(const TensorFile& file, std::string_view table, const HeadShape& heads) {
  const Shape& counts = file.require(table, {"I32"}, {-1, -1}).shape;
  if (counts[0] * counts[1] > kMostCounts) {
    throw InputError("{}: '{}' has more than 2^24 numbers; the file is damaged", file.path.string(),
                     table);
  }
  if (counts[1] < 1 || counts[1] > kMostHeads / heads.kv_heads) {
    throw InputError("{}: a case has 1 to {} KV heads in all", file.path.string(), kMostHeads);
  }
  return counts[1];
}

Case read_cache_case(const TensorFile& file) {
  Case test{.setup = read_cache_setup(file)};
  test.setup.batch = read_batch(file, "calls", test.setup.heads);
  if (!is_judged(test.setup.options.policy)) {
    throw InputError("{}: a case cannot have the policy {}, which is not judged",
                     file.path.string(), test.setup.options.policy);
  }
  test.calls = read_calls(file, test.setup);
  return test;
}

Case read_cache_case_with_features(const TensorFile& file) {
  Case test = read_cache_case(file);
  for (const std::string_view name : kFeaturesOfCaches) {
    const auto found = file.metadata.find(name);
    if (found == file.metadata.end()) continue;
    find_field(name)->read(test.setup, found->second,
                           fmt::format("{}: {}", file.path.string(), name));
  }
  return test;
}

Index version_of(const Case& test) {
  const bool has_features = std::ranges::any_of(kFeaturesOfCaches, [&](std::string_view name) {
    return find_field(name)->text(test.setup).has_value();
  });
  if (test.role() == Role::kCache && has_features) return kCacheWithFeaturesVersion;
  return kVersions[static_cast<std::size_t>(test.role())];
}

Case read_plain_attention_case(const TensorFile& file) {
  Case test{.setup = read_attention_setup(file, -1)};
  test.setup.batch = read_batch(file, "lengths", test.setup.heads);
  test.attention_calls = read_plain_calls(file, test.setup.batch);
  fit_to_calls(test.setup, test.attention_calls);
  return test;
}

Case read_attention_case(const TensorFile& file) {
  auto [setup, calls] = read_attention_calls(file);
  read_fields(file, Field::Scope::kPlacement, setup);
  return {.setup = std::move(setup), .attention_calls = std::move(calls)};
}

std::vector<NamedTensor> tensors_of(const Case& test) {
  const CacheSetup& setup = test.setup;
  if (test.attends_only()) return tensors_of(setup, test.attention_calls);
  if (test.role() == Role::kCompression) return tensors_of(setup, test.prompts);
  if (test.role() == Role::kSelection) return tensors_of(setup, test.selections);
  std::vector<double> q, k, v;
  std::vector<std::int32_t> table;
  for (const Call& call : test.calls) {
    std::vector<std::int32_t> counts = call.feed.tokens;
    counts.resize(setup.batch);
    table.insert(table.end(), counts.begin(), counts.end());
    append(q, call.feed.q);
    append(k, call.feed.k);
    append(v, call.feed.v);
    if (call.reset) table.end()[*call.reset - setup.batch] = kReset;
  }
  std::vector<NamedTensor> tensors = token_tensors(setup, q, k, v);
  tensors.push_back(
      {"calls", "I32", {std::ssize(table) / setup.batch, setup.batch}, bytes_of(table)});
  return tensors;
}

Case read_case(const TensorFile& file) {
  Case test;
  switch (require_format(file, kFormat, kCacheWithFeaturesVersion)) {
    case kCacheWithFeaturesVersion: return read_cache_case_with_features(file);
    case kCacheVersion: return read_cache_case(file);
    case kPlainAttentionVersion: return read_plain_attention_case(file);
    case kAttentionVersion: return read_attention_case(file);
    case kPromptVersion: test.prompts = read_prompts(file, test.setup); return test;
    default: test.selections = read_selections(file, test.setup); return test;
  }
}

}  // namespace

Path save_case(const Case& test, const Path& folder) {
  using enum Field::Scope;
  Metadata metadata{{"format", std::string(kFormat)},
                    {"version", std::to_string(version_of(test))},
                    {"inputs", test.inputs}};
  for (const Field::Scope scope : {kCache, kAttention, kFeature, kPlacement, kSubject}) {
    if (scope == kCache && test.role() != Role::kCache) continue;
    for (auto& [key, text] : texts_of(test.setup, scope)) metadata[key] = std::move(text);
  }
  if (only_chooses(test.role())) metadata["policy"] = test.setup.options.policy;
  const std::string bytes = to_safetensors(tensors_of(test), metadata);
  boost::crc_32_type checksum;
  checksum.process_bytes(bytes.data(), bytes.size());
  Path path = folder / fmt::format("case-{:08x}.safetensors", checksum.checksum());
  write_file(path, bytes);
  return path;
}

Case load_case(const Path& path) {
  const TensorFile file = read_safetensors(path);
  Case test = read_case(file);
  read_fields(file, Field::Scope::kSubject, test.setup);
  if (file.metadata.contains("inputs")) test.inputs = file.metadata.at("inputs");
  return test;
}

}  // namespace scissorhands
