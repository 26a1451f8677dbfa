#include "oracle/subjects/subject_info.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "oracle/abi/scissorhands_subject.h"
#include "oracle/subjects/worker.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

constexpr Index kLargestSize = 4096;  // of a head, or of a page

/// The values from `first` to `last` whose bits are set, or all of them for an empty mask.
template <class Enum>
std::vector<Enum> from_mask(Index mask, int first, int last) {
  std::vector<Enum> values;
  for (int value = first; value <= last; ++value) {
    if (mask == 0 || (mask >> value & 1) != 0) values.push_back(static_cast<Enum>(value));
  }
  return values;
}

std::vector<Index> read_sizes(const Message& hello, const char* field) {
  std::vector<Index> sizes;
  for (const std::string& line : split(hello[field], "\n")) {
    sizes.push_back(parse_integer(line, field, 1, kLargestSize));
  }
  return sizes;
}

Support read_support(const Message& hello) {
  const auto limit = [&](const char* field, Index none) {
    return hello.number(field) > 0 ? std::min(hello.number(field), none) : none;
  };
  Support support{
      .types = from_mask<FloatType>(hello.number("io_types"), SH_F32, SH_BF16),
      .formats = from_mask<KvFormat>(hello.number("kv_formats"), SH_F32, SH_INT4),
      .counts = from_mask<CountRule>(hello.number("counts"), SH_COUNT_LOW, SH_COUNT_RATE),
      .thresholds = from_mask<ThresholdRule>(hello.number("thresholds"), SH_THRESHOLD_STEP,
                                             SH_THRESHOLD_HELD),
      .limits_head_dim =
          limit("max_head_dim", kLargestSize) < kLargestSize || !hello["head_dims"].empty(),
      .sink = hello.number("no_sink") == 0,
      .max_group = limit("max_group", kLargestCount),
      .max_batch = limit("max_batch", kLargestCount),
      .tuning = split(hello["tuning"], "\n")};
  if (hello.number("attends_only") != 0) std::erase(support.formats, KvFormat::kInt4);
  std::erase_if(support.types, [&](FloatType type) {
    return std::ranges::count(support.formats, kv_format_of(type)) +
               std::ranges::count(support.formats, KvFormat::kInt4) ==
           0;
  });
  const Index step = std::max<Index>(1, hello.number("head_dim_step"));
  for (Index dim = step; dim <= limit("max_head_dim", kLargestSize); dim += step) {
    if (dim >= hello.number("min_head_dim")) support.head_dims.push_back(dim);
  }
  if (!hello["head_dims"].empty()) {
    support.head_dims = read_sizes(hello, "head_dims");
    std::ranges::sort(support.head_dims);
  }
  support.groups = read_sizes(hello, "groups");
  std::ranges::sort(support.groups);
  return support;
}

}  // namespace

SubjectInfo read_greeting(const Message& hello) {
  if (hello.number("protocol") != kProtocolVersion)
    throw InputError("the worker is of another version");
  SubjectInfo info{.name = std::string(hello["name"]),
                   .device = std::string(hello["device"]),
                   .profile = std::string(hello["profile"]),
                   .on_accelerator = hello.number("on_accelerator") != 0,
                   .checks_memory = hello.number("checks_memory") != 0,
                   .has_model = hello.number("has_model") != 0,
                   .has_bench = hello.number("has_bench") != 0,
                   .sources = std::string(hello["sources"]),
                   .support = read_support(hello)};
  Support& support = info.support;
  if (support.types.empty() || support.counts.empty() || support.thresholds.empty() ||
      support.head_dims.empty()) {
    throw InputError("its sh_support admits no cache at all");
  }
  if (hello.number("attends_only") != 0) {
    info.attend_only = {read_sizes(hello, "page_sizes"), hello.number("no_shuffle") == 0,
                        hello.number("no_poison") == 0};
    std::ranges::move(info.attend_only->tuning(), std::back_inserter(support.tuning));
    const std::vector<Index>& sizes = info.attend_only->page_sizes;
    support.largest_page = sizes.empty() ? 1 : std::ranges::max(sizes);
  }
  return info;
}

std::string narrowed_profile(const std::string& declared, std::string_view own) {
  const std::vector<std::string> allowed = split(declared + ",strict", ",");
  for (const std::string& item : split(own, ",")) {
    if (item.starts_with("depth=") || item.starts_with("rescales=") ||
        std::ranges::count(allowed, item) > 0)
      continue;
    throw SubjectFault(SubjectFault::Kind::kError,
                       fmt::format("a cache's profile has {}, which the subject's, {}, does not",
                                   quote(item), quote(declared)));
  }
  return own.empty() ? declared : std::string(own);
}

std::optional<std::string> Support::objection(const CacheSetup& setup) const {
  const auto lacks = [](const auto& list, auto value) {
    return std::ranges::count(list, value) == 0;
  };
  const CacheOptions& options = setup.options;
  if (lacks(types, setup.type)) return fmt::format("{} activations", name(setup.type));
  if (lacks(formats, options.kv)) return fmt::format("kv={}", name(options.kv));
  if (lacks(counts, options.count)) return "count=" + to_text(options)["count"];
  if (lacks(thresholds, options.threshold)) return "threshold=" + to_text(options)["threshold"];
  if (lacks(head_dims, setup.heads.head_dim))
    return fmt::format("a head dimension of {}", setup.heads.head_dim);
  if (options.sink > 0 && !sink) return "a sink";
  if (setup.heads.group() > max_group || (!groups.empty() && lacks(groups, setup.heads.group())))
    return fmt::format("query groups of {}", setup.heads.group());
  if (setup.batch > max_batch) return fmt::format("a batch of {}", setup.batch);
  return std::nullopt;
}

bool Support::knows_tuning(std::string_view option) const {
  const auto key = [](std::string_view text) { return text.substr(0, text.find('=')); };
  return std::ranges::count(tuning, key(option), key) > 0;
}

}  // namespace scissorhands
