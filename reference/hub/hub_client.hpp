// The hub's HTTP interface: listing a commit, describing a file and downloading it.
#pragma once

#include <optional>
#include <set>

#include "reference/base/types.hpp"
#include "reference/hub/hub_settings.hpp"

namespace scissorhands {

struct RemoteFile {
  std::string url;
  std::string commit;
  std::string etag;  ///< a SHA-256, or for a small file its Git object id
  Index size = 0;
};

struct HubAnswer {
  std::optional<RemoteFile> file;  ///< nothing after a 404
  /// The commit of which the hub itself says that it has no such file. It is empty after any other
  /// 404, which a proxy or a mirror may have sent.
  std::string absent_from;
};

/// Throws InputError if the hub refuses, and Unavailable if it does not answer.
HubAnswer describe_remote(const HubSettings& settings, const std::string& url);

/// The names of all files of `commit`, or nothing if the hub does not give them.
std::optional<std::set<std::string>> list_remote(const HubSettings& settings,
                                                 const std::string& repository,
                                                 const std::string& commit);

/// Continues `blob`.incomplete, verifies its size and hash, and only then gives it its name.
/// The caller holds the blob's lock.
void download(const HubSettings& settings, const RemoteFile& remote, const Path& blob,
              const std::function<void(Index done)>& progress);

}  // namespace scissorhands
