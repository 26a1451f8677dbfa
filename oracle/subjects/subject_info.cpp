#include "oracle/subjects/subject_info.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "oracle/contract/codes.hpp"
#include "oracle/subjects/pages.hpp"
#include "oracle/subjects/worker_process.hpp"
#include "oracle/worker/structs.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"
#include "reference/cache/policy.hpp"

namespace scissorhands {
namespace {

constexpr Index kLargestSize = 4096;  // of a head, or of a page

std::vector<Index> read_sizes(const Message& hello, const Key& key) {
  std::vector<Index> sizes;
  for (const std::string& line : split(hello[key], "\n")) {
    sizes.push_back(parse_integer(line, key.text(), 1, kLargestSize));
  }
  return sizes;
}

/// In sh_support, zero sets no limit.
Index limit_or(Index limit, Index largest) {
  return limit > 0 ? std::min(limit, largest) : largest;
}

/// From the greeting's list if it has one, and else from the range in sh_support.
std::vector<Index> read_head_dims(const Message& hello, const sh_support& declared) {
  std::vector<Index> dims = read_sizes(hello, "head_dims");
  std::ranges::sort(dims);
  if (!dims.empty()) return dims;
  const Index step = std::max(1, declared.head_dim_step);
  for (Index dim = step; dim <= limit_or(declared.max_head_dim, kLargestSize); dim += step) {
    if (dim >= declared.min_head_dim) dims.push_back(dim);
  }
  return dims;
}

Support read_support(const Message& hello) {
  const auto declared = members_in<sh_support>(hello);
  Support support{.declared = declared,
                  .types = values_in(declared.io_types, kTypeCodes),
                  .formats = values_in(declared.kv_formats, kFormatCodes),
                  .counts = values_in(declared.counts, kCountCodes),
                  .thresholds = values_in(declared.thresholds, kThresholdCodes),
                  .head_dims = read_head_dims(hello, declared),
                  .limits_head_dim = limit_or(declared.max_head_dim, kLargestSize) < kLargestSize ||
                                     !hello["head_dims"].empty(),
                  .groups = read_sizes(hello, "groups"),
                  .max_group = limit_or(declared.max_group, kLargestCount),
                  .max_batch = limit_or(declared.max_batch, kLargestCount),
                  .tuning = split(hello["tuning"], "\n")};
  std::ranges::sort(support.groups);
  if (!hello["policy"].empty()) support.policy = find_policy(hello["policy"]).name;
  if (hello.number("attends_only") != 0) {
    support.attend_only = {read_sizes(hello, "page_sizes"), hello.number("no_shuffle") == 0,
                           hello.number("no_poison") == 0};
    std::ranges::move(page_size_choices(*support.attend_only), std::back_inserter(support.tuning));
    std::erase_if(support.formats, is_quantised);
    // It never evicts, so no rule of eviction can be beyond it.
    support.counts = values_in(0, kCountCodes);
    support.thresholds = values_in(0, kThresholdCodes);
  }
  // A type is of no use without a format to store its keys in.
  std::erase_if(support.types, [&](FloatType type) {
    return std::ranges::none_of(support.formats, [&](KvFormat format) {
      return format == kv_format_of(type) || is_quantised(format);
    });
  });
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
  const Support& support = info.support;
  if (support.types.empty() || support.counts.empty() || support.thresholds.empty() ||
      support.head_dims.empty()) {
    throw InputError("its sh_support admits no cache at all");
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

}  // namespace scissorhands
