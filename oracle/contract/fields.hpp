// The field table: one row for each setting of a CacheSetup. Flags, the metadata of saved files,
// the worker's messages, reports and shrinking all walk it, so a setting is spelled out only here.
#pragma once

#include <span>

#include "oracle/contract/support.hpp"

namespace scissorhands {

/// The order in which shrinking tries the fields. kInputs is not a field's: it is where plain
/// inputs are tried.
enum class Turn {
  kTuning,
  kFormat,
  kCount,
  kThreshold,
  kInputs,
  kAttention,
  kFeature,
  kFill,
  kSink,
  kRecent,
  kWindow,
  kDrop,
  kBudget,
  kNever
};

/// A function that is null means that the field has no part in that job.
struct Field {
  enum class Scope {
    kCache,      ///< an option of the cache, which means nothing to a kernel that only attends
    kAttention,  ///< what every case and trace has of the AttentionSpec
    kFeature,    ///< what only calls of attention have
    kPlacement,  ///< how their tensors lie in memory; a trace does not have it
    kSubject,    ///< how the subject is run; a saved case has it, and a trace does not
  };

  /// How a user asks for a cache option, in a flag or in a file.
  struct Asking {
    std::string_view placeholder;  ///< what the help calls the flag's value
    std::string_view help;
    /// `what` names the flag or the file in errors.
    void (*read)(CacheRequest& request, std::string_view text, std::string_view what) = nullptr;
    std::string (*text)(const CacheRequest& request) = nullptr;
  };

  /// How a failing case is made simpler.
  struct Shrinking {
    Turn turn = Turn::kNever;
    /// The values to try, as text.
    std::vector<std::string> (*simpler)(const CacheSetup& setup, const Support& support) = nullptr;
    /// A case is simpler with fewer oddities, and with equally many if its sizes add up to less.
    Index (*oddities)(const CacheSetup& setup) = nullptr;
    Index (*size)(const CacheSetup& setup) = nullptr;
  };

  std::string_view name;
  Scope scope = Scope::kCache;
  Asking asking;

  /// As files and reports show it, or nothing for a feature that is off.
  std::optional<std::string> (*text)(const CacheSetup& setup) = nullptr;
  void (*read)(CacheSetup& setup, std::string_view text, std::string_view what) = nullptr;
  void (*send)(const CacheSetup& setup, sh_cache_config& config) = nullptr;

  /// Whether the subject has declared that it takes the value in `setup`.
  bool (*is_taken)(const CacheSetup& setup, const Support& support) = nullptr;
  std::string_view refused_as;  ///< in place of "name=value"

  /// Values that the generators try now and then on a subject that takes them.
  std::vector<std::string_view> unusual;
  Shrinking shrinking;
};

/// In the order of the help and of reports.
std::span<const Field> fields();
std::span<const Field* const> fields_in_shrinking_order();
/// Null if there is none of that name.
const Field* find_field(std::string_view name);

/// The name and text of each field in `scope` that has a text.
std::vector<std::pair<std::string, std::string>> texts_of(const CacheSetup& setup,
                                                          Field::Scope scope);

/// The bytes that a subject keeps on both sides of each allocation.
inline constexpr Index kGuardBytes = 1024;

/// All but `tuning`, whose strings travel beside it.
sh_cache_config config_of(const CacheSetup& setup);

}  // namespace scissorhands
