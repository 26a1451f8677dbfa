#include "reference/hub/repository_cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

namespace fs = std::filesystem;

/// huggingface_hub asks only whether a mark exists, so it honours one with this text too.
constexpr std::string_view kConfirmedMark = "The hub says that this commit has no such file.\n";

bool listing_lacks(const Path& listing, const std::string& file) {
  try {
    const JsonValue tree = JsonValue::read(listing);
    return tree["format_version"].integer(0) == 1 && tree["files"].contains("config.json") &&
           !tree["files"].contains(file);
  } catch (const InputError&) {
    return false;  // a listing that is missing or damaged says nothing
  }
}

}  // namespace

RepositoryCache::RepositoryCache(const Path& cache, const std::string& repository) {
  std::string folder = "models--" + repository;
  if (const auto slash = folder.find('/'); slash != std::string::npos) {
    folder.replace(slash, 1, "--");
  }
  root_ = cache / folder;
}

bool RepositoryCache::is_read_only() const {
  return ::faccessat(AT_FDCWD, root_.c_str(), W_OK, AT_EACCESS) != 0 && errno != ENOENT;
}

std::string RepositoryCache::main_commit() const {
  const Path ref = root_ / "refs/main";
  return fs::exists(ref) ? std::string(trim(read_text(ref))) : "";
}

void RepositoryCache::set_main_commit(const std::string& commit) const {
  write_file(root_ / "refs/main", commit);
}

Path RepositoryCache::path_of(const std::string& commit, const std::string& file) const {
  return root_ / "snapshots" / commit / file;
}

void RepositoryCache::add(const RemoteFile& remote, const std::string& file,
                          const std::function<void(const Path&)>& download) const {
  std::error_code no_mark;
  fs::remove(mark_of(remote.commit, file), no_mark);  // a false one misleads transformers too
  const Path blob = root_ / "blobs" / remote.etag;
  const Path link = path_of(remote.commit, file);
  // The lock that huggingface_hub takes, so that either program waits for the other.
  const Path lock_path =
      root_.parent_path() / ".locks" / root_.filename() / (remote.etag + ".lock");
  for (const Path& path : {blob, link, lock_path}) make_folder(path.parent_path());
  const Descriptor lock(::open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!lock || ::flock(lock.get(), LOCK_EX) != 0) {
    throw Unavailable("{}: cannot be locked: {}; set HF_HUB_CACHE to another folder",
                      lock_path.string(), last_system_error());
  }
  if (!fs::exists(blob)) download(blob);
  if (fs::exists(link)) return;
  fs::remove(link);  // a link whose blob was deleted
  fs::create_symlink(Path("../../blobs") / remote.etag, link);
}

bool RepositoryCache::is_known_absent(const std::string& commit, const std::string& file) const {
  std::error_code no_mark;
  return fs::file_size(mark_of(commit, file), no_mark) == kConfirmedMark.size() ||
         listing_lacks(root_ / "trees" / (commit + ".json"), file);
}

void RepositoryCache::mark_absent(const std::string& commit, const std::string& file) const {
  try {
    write_file(mark_of(commit, file), kConfirmedMark);
  } catch (const InputError&) {
    return;  // the next run asks the hub again
  }
}

Path RepositoryCache::mark_of(const std::string& commit, const std::string& file) const {
  return root_ / ".no_exist" / commit / file;
}

}  // namespace scissorhands
