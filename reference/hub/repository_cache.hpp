// One repository's folder in the cache of huggingface_hub. refs/main names a commit, and
// snapshots/COMMIT/FILE links to blobs/ETAG. .no_exist/COMMIT/FILE marks a file that a commit
// lacks, and trees/COMMIT.json, where there is one, lists those that it has.
#pragma once

#include "reference/hub/hub_client.hpp"

namespace scissorhands {

class RepositoryCache {
 public:
  RepositoryCache(const Path& cache, const std::string& repository);

  const Path& folder() const { return root_; }
  /// True if permissions or the mount forbid adding to it.
  bool is_read_only() const;

  /// Empty if nothing is cached.
  std::string main_commit() const;
  void set_main_commit(const std::string& commit) const;

  /// Where the file is, or will be.
  Path path_of(const std::string& commit, const std::string& file) const;
  /// Calls `download` with the blob's path, under its lock, unless the blob is there already.
  void add(const RemoteFile& remote, const std::string& file,
           const std::function<void(const Path&)>& download) const;

  /// True only on the hub's own word. An empty mark is not enough: huggingface_hub writes those on
  /// the hub's word, but so did this program's first release after any 404.
  bool is_known_absent(const std::string& commit, const std::string& file) const;
  /// Does nothing if the cache cannot be written.
  void mark_absent(const std::string& commit, const std::string& file) const;

 private:
  Path mark_of(const std::string& commit, const std::string& file) const;

  Path root_;
};

}  // namespace scissorhands
