// The hub's HTTP interface: describing a file and downloading it.
#pragma once

#include <optional>

#include "reference/hub/hub.hpp"

namespace scissorhands {

struct RemoteFile {
  std::string url;
  std::string commit;
  std::string etag;  ///< a SHA-256, or for a small file its Git object id
  Index size = 0;
};

/// Nothing if there is no such file. Throws InputError if the hub refuses, and Unavailable if
/// it does not answer.
std::optional<RemoteFile> describe_remote(const HubSettings& settings, const std::string& url);

/// Continues `blob`.incomplete, verifies its size and hash, and only then gives it its name.
/// The caller holds the blob's lock.
void download(const HubSettings& settings, const RemoteFile& remote, const Path& blob,
              const std::function<void(Index done)>& progress);

}  // namespace scissorhands
