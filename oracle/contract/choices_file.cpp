#include "oracle/contract/choices_file.hpp"

#include <algorithm>

#include "oracle/contract/roles.hpp"
#include "oracle/contract/setup_file.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

constexpr Index kMostChoiceRows = 65536;
constexpr Index kMostScores = Index{1} << 28;

void require_of(const TensorFile& file, std::string_view tensor, bool condition,
                std::string_view problem) {
  if (condition) return;
  throw InputError("{}: '{}' {}; the file is damaged", file.path.string(), tensor, problem);
}

/// A table of counts whose first axis has the calls, or the rows.
std::vector<Index> read_table(const TensorFile& file, std::string_view name, const Shape& shape) {
  const Tensor& table = file.require(name, {"I32"}, shape);
  require_of(file, name, 0 < table.shape[0] && table.shape[0] <= kMostChoiceRows,
             fmt::format("must have 1 to {} rows", kMostChoiceRows));
  return map_each(table.values(), [&](double count) {
    require_of(file, name, count >= 0, "has a count that is negative");
    return static_cast<Index>(count);
  });
}

bool is_valid(const PromptSizes& sizes, std::string_view policy) {
  if (sizes.keep < 1 || sizes.keep > sizes.tokens) return false;
  if (!observes_attention(policy)) return sizes.observe == 0 && sizes.pool == 0;
  return 0 < sizes.observe && sizes.observe <= sizes.keep && sizes.observe < sizes.tokens &&
         sizes.pool % 2 == 1;
}

NamedTensor table_of(const char* name, const std::vector<std::int32_t>& counts, Index width) {
  return {name, "I32", {std::ssize(counts) / width, width}, bytes_of(counts)};
}

}  // namespace

std::vector<PromptCall> read_prompts(const TensorFile& file, CacheSetup& setup) {
  const Index total = file.require("q", {"F32", "F16", "BF16"}, {-1, -1, -1}).shape[0];
  setup = read_attention_setup(file, total);
  const std::string_view policy = kPromptPolicies[parse_choice(
      required_metadata(file, "policy"), file.path.string() + ": policy", kPromptPolicies)];
  const std::vector<Index> table = read_table(file, "prompts", {-1, 4});
  const std::vector<double> q = file.tensors.at("q").values();
  const std::vector<double> k = file.tensors.at("k").values();
  const std::vector<double> v = file.tensors.at("v").values();
  std::vector<PromptCall> calls;
  Index first = 0;
  Index longest = 0;
  for (std::size_t i = 0; i < table.size(); i += 4) {
    const PromptSizes sizes{table[i], table[i + 1], table[i + 2], table[i + 3]};
    require_of(file, "prompts", is_valid(sizes, policy),
               fmt::format("has a keep, observe or pool that {} cannot have", policy));
    require_of(file, "prompts", first + sizes.tokens <= total, "has tokens that are not there");
    calls.push_back({sizes, part_of(q, total, first, sizes.tokens),
                     part_of(k, total, first, sizes.tokens),
                     part_of(v, total, first, sizes.tokens)});
    first += sizes.tokens;
    longest = std::max(longest, sizes.tokens);
  }
  require_of(file, "prompts", first == total, "leaves tokens unused");
  setup.options = options_for_rows(longest, setup.type);
  setup.options.policy = policy;
  return calls;
}

std::vector<SelectionCall> read_selections(const TensorFile& file, CacheSetup& setup) {
  const Tensor& tensor = file.require("scores", {"F32", "F16", "BF16"}, {-1});
  require_of(file, "scores", tensor.shape[0] <= kMostScores, "has more than 2^28 numbers");
  setup = {.heads = {1, 1, 1}, .type = tensor.float_type().value_or(FloatType::kF32)};
  setup.attention.scale = usual_scale(1);
  const std::vector<double> scores = tensor.values();
  const std::vector<Index> table = read_table(file, "selections", {-1, 3});
  const std::vector<Index> lengths = read_table(file, "lengths", {-1});
  std::vector<SelectionCall> calls;
  auto length = lengths.begin();
  auto score = scores.begin();
  Index widest = 0;
  for (std::size_t i = 0; i < table.size(); i += 3) {
    const Index rows = table[i];
    SelectionCall& call = calls.emplace_back(SelectionCall{table[i + 2], table[i + 1]});
    require_of(file, "selections", 0 < rows && rows <= lengths.end() - length,
               "has a call with no rows, or with rows that are not there");
    require_of(file, "selections",
               0 < call.count && call.count <= call.slots && rows * call.slots <= kMostScores,
               "has a count of 0 or above its slots, or over 2^28 slots in a call");
    call.lengths.assign(length, length + rows);
    const Index used = std::accumulate(length, length + rows, Index{0});
    require_of(file, "lengths",
               std::ranges::max(call.lengths) <= call.slots && used <= scores.end() - score,
               "has a row that is longer than its slots, or scores that are not there");
    call.scores.assign(score, score + used);
    length += rows;
    score += used;
    setup.batch = std::max(setup.batch, rows);
    widest = std::max(widest, call.slots);
  }
  require_of(file, "selections", length == lengths.end() && score == scores.end(),
             "leaves rows or scores unused");
  setup.options = options_for_rows(widest, setup.type);
  setup.options.policy = kTopK;
  return calls;
}

std::vector<NamedTensor> tensors_of(const CacheSetup& setup, const std::vector<PromptCall>& calls) {
  std::vector<std::int32_t> table;
  PromptCall all;
  for (const PromptCall& call : calls) {
    for (const Index size : {call.tokens, call.keep, call.observe, call.pool})
      table.push_back(static_cast<std::int32_t>(size));
    append(all.q, call.q);
    append(all.k, call.k);
    append(all.v, call.v);
  }
  std::vector<NamedTensor> tensors = token_tensors(setup, all.q, all.k, all.v);
  tensors.push_back(table_of("prompts", table, 4));
  return tensors;
}

std::vector<NamedTensor> tensors_of(const CacheSetup& setup,
                                    const std::vector<SelectionCall>& calls) {
  std::vector<std::int32_t> table, lengths;
  std::vector<double> scores;
  for (const SelectionCall& call : calls) {
    for (const Index size : {std::ssize(call.lengths), call.slots, call.count})
      table.push_back(static_cast<std::int32_t>(size));
    lengths.insert(lengths.end(), call.lengths.begin(), call.lengths.end());
    append(scores, call.scores);
  }
  return {table_of("selections", table, 3),
          {"lengths", "I32", {std::ssize(lengths)}, bytes_of(lengths)},
          {"scores", dtype_of(setup.type), {std::ssize(scores)}, encode_all(scores, setup.type)}};
}

}  // namespace scissorhands
