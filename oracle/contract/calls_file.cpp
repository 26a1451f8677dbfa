#include "oracle/contract/calls_file.hpp"

#include <algorithm>

#include "oracle/contract/setup_file.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

using Counts = std::vector<Index>;

[[noreturn]] void refuse(const TensorFile& file, std::string_view problem) {
  throw InputError("{}: {}", file.path.string(), problem);
}

/// The tensor `name`, or `otherwise` if the file has none. They must add up to `total`.
Counts read_counts(const TensorFile& file, std::string_view name, Index total, Counts otherwise) {
  constexpr Index kMostCounts = Index{1} << 24;
  Counts counts = std::move(otherwise);
  if (file.tensors.contains(name)) {
    const Tensor& tensor = file.require(name, {"I32", "I64"}, {-1});
    if (tensor.shape[0] > kMostCounts)
      refuse(file, fmt::format("'{}' has more than 2^24 numbers", name));
    counts = map_each(tensor.values(), [&](double count) {
      if (count < 0 || count > kLargestCount)
        refuse(file, fmt::format("'{}' has the count {}", name, count));
      return static_cast<Index>(count);
    });
  }
  const Index sum = std::accumulate(counts.begin(), counts.end(), Index{0});
  if (sum != total || sum == 0) {
    refuse(file, fmt::format("'{}' must add up to the {} that the other tensors have, and to at "
                             "least 1, but comes to {}",
                             name, total, sum));
  }
  return counts;
}

/// Hands out the numbers of a tensor in order.
class NumberReader {
 public:
  NumberReader(const TensorFile& file, std::string_view name) : file_(file), name_(name) {
    if (const auto found = file.tensors.find(name); found != file.tensors.end())
      values_ = found->second.values();
  }

  std::vector<double> take(Index count) {
    next_ += count;
    if (next_ > std::ssize(values_)) require_end();
    return {values_.begin() + next_ - count, values_.begin() + next_};
  }

  void require_end() const {
    if (next_ == std::ssize(values_)) return;
    refuse(file_,
           fmt::format("'{}' has {} numbers, which does not fit kv_scales", name_, values_.size()));
  }

 private:
  const TensorFile& file_;
  std::string_view name_;
  std::vector<double> values_;
  Index next_ = 0;
};

void check_scales(const TensorFile& file, const Features& features) {
  for (const std::string_view name : {"k_scale", "v_scale"}) {
    const auto found = file.tensors.find(name);
    if (found == file.tensors.end()) {
      if (features.codes) refuse(file, fmt::format("an 8-bit cache needs the tensor '{}'", name));
    } else if (!features.codes) {
      refuse(file, fmt::format("it has '{}', but 'k' does not have an 8-bit type", name));
    } else if (found->second.dtype != "F32") {
      refuse(file, fmt::format("'{}' must be F32", name));
    }
  }
}

void check_rows(const TensorFile& file, const CacheSetup& setup, const AttentionCall& call) {
  constexpr Index kMostHeads = 65536;
  if (call.tokens() == 0) refuse(file, "a call has no tokens");
  if (call.rows() > kMostHeads / setup.heads.kv_heads)
    refuse(file, fmt::format("a call has more than {} KV heads in all its rows", kMostHeads));
  for (Index row = 0; row < call.rows(); ++row) {
    const Index length = call.lengths[row];
    const Index queries = call.query_lengths[row];
    if (queries > std::max<Index>(length, 1) || (queries == 0 && length > 0)) {
      refuse(file, fmt::format("a row has {} queries for {} tokens; each query is that of one of "
                               "its row's last tokens",
                               queries, length));
    }
  }
}

void check_latent(const TensorFile& file, const CacheSetup& setup, const AttentionCall& call) {
  const Index dim = setup.value_dim();
  bool agree = dim <= setup.heads.head_dim && call.k_scale == call.v_scale;
  for (Index i = 0; agree && i < call.tokens() * setup.heads.kv_heads; ++i) {
    agree = std::ranges::equal(row_of(call.v, i, dim),
                               row_of(call.k, i, setup.heads.head_dim).first(dim));
  }
  if (!agree) refuse(file, "it says latent, but 'v' is not the first elements of 'k'");
}

}  // namespace

StoredCalls read_attention_calls(const TensorFile& file) {
  StoredCalls stored{.setup = read_feature_setup(file)};
  const CacheSetup& setup = stored.setup;
  const Index tokens = file.tensors.at("k").shape[0];
  const Index queries = file.tensors.at("q").shape[0];
  const Counts lengths = read_counts(file, "lengths", tokens, {tokens});
  const Counts query_lengths =
      read_counts(file, "query_lengths", queries,
                  lengths.size() == 1 ? Counts{queries} : Counts(lengths.size(), 1));
  if (query_lengths.size() != lengths.size())
    refuse(file, "'lengths' and 'query_lengths' must both have a number for each row");
  const Counts rows = read_counts(file, "rows", std::ssize(lengths), {std::ssize(lengths)});

  check_scales(file, setup.features);
  NumberReader q(file, "q");
  NumberReader k(file, "k");
  NumberReader v(file, "v");
  NumberReader k_scale(file, "k_scale");
  NumberReader v_scale(file, "v_scale");
  Index first = 0;
  for (const Index count : rows) {
    AttentionCall& call = stored.calls.emplace_back();
    call.lengths.assign(lengths.begin() + first, lengths.begin() + first + count);
    call.query_lengths.assign(query_lengths.begin() + first, query_lengths.begin() + first + count);
    first += count;
    check_rows(file, setup, call);
    call.q = q.take(call.queries() * setup.heads.query_width());
    call.k = k.take(call.tokens() * setup.heads.kv_width());
    call.v = v.take(call.tokens() * setup.value_width());
    call.k_scale = k_scale.take(scale_count(setup, call.tokens()));
    call.v_scale = v_scale.take(scale_count(setup, call.tokens()));
    if (setup.features.latent) check_latent(file, setup, call);
  }
  k_scale.require_end();
  v_scale.require_end();
  fit_to_calls(stored.setup, stored.calls);
  return stored;
}

std::vector<NamedTensor> tensors_of(const CacheSetup& setup,
                                    const std::vector<AttentionCall>& calls) {
  std::vector<std::int32_t> rows;
  AttentionCall all;
  for (const AttentionCall& call : calls) {
    rows.push_back(static_cast<std::int32_t>(call.rows()));
    std::ranges::copy(call.lengths, std::back_inserter(all.lengths));
    std::ranges::copy(call.query_lengths, std::back_inserter(all.query_lengths));
    for (const auto tensor : {&AttentionCall::q, &AttentionCall::k, &AttentionCall::v,
                              &AttentionCall::k_scale, &AttentionCall::v_scale}) {
      append(all.*tensor, call.*tensor);
    }
  }
  const HeadShape& heads = setup.heads;
  const auto counts = [](const char* name, const std::vector<std::int32_t>& values) {
    return NamedTensor{name, "I32", {std::ssize(values)}, bytes_of(values)};
  };
  const auto numbers = [](const char* name, const std::vector<double>& values, Shape shape,
                          auto type) {
    return NamedTensor{name, dtype_of(type), std::move(shape), encode_all(values, type)};
  };
  const auto cached = [&](const char* name, const std::vector<double>& values, Index dim) {
    const Shape shape{all.tokens(), heads.kv_heads, dim};
    return setup.features.codes ? numbers(name, values, shape, *setup.features.codes)
                                : numbers(name, values, shape, setup.type);
  };
  std::vector<NamedTensor> tensors{
      counts("rows", rows),
      counts("lengths", all.lengths),
      counts("query_lengths", all.query_lengths),
      numbers("q", all.q, {all.queries(), heads.query_heads, heads.head_dim}, setup.type),
      cached("k", all.k, heads.head_dim),
      cached("v", all.v, setup.value_dim())};
  if (setup.features.codes) {
    tensors.push_back(numbers("k_scale", all.k_scale, {std::ssize(all.k_scale)}, FloatType::kF32));
    tensors.push_back(numbers("v_scale", all.v_scale, {std::ssize(all.v_scale)}, FloatType::kF32));
  }
  return tensors;
}

void fit_to_calls(CacheSetup& setup, const std::vector<AttentionCall>& calls) {
  Index longest = 1;
  for (const AttentionCall& call : calls) {
    setup.batch = std::max(setup.batch, call.rows());
    longest = std::max<Index>(longest, std::ranges::max(call.lengths));
  }
  setup.options = options_for_rows(longest, setup.type);
}

}  // namespace scissorhands
