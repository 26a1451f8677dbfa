// A cache request to and from users' words, through the field table.
#pragma once

#include "reference/cache/options.hpp"

namespace scissorhands {

/// Sets a cache option from its text. `prefix` goes before the option's name in errors: "--" for
/// a flag, or a file's name.
void set_option(CacheRequest& request, std::string_view option, std::string_view text,
                std::string_view prefix);

/// The options that the request's policy reads, beside budget and kv, where they are not the
/// defaults: "recent=30 drop=10%".
std::string describe_changes(const CacheRequest& request);

/// Throws an InputError that names `what` unless a subject's cache can have this format.
void require_subjects_format(KvFormat kv, std::string_view what);

/// Named settings of the policy scissorhands. The first is the paper's, and the default.
inline constexpr std::array<std::string_view, 2> kPresetNames{"paper", "tuned"};
/// Leaves a request for any other policy as it is.
void apply_preset(std::string_view preset, CacheRequest& request);

}  // namespace scissorhands
