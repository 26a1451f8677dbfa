#include "reference/hub/hub.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <memory>

#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"
#include "reference/hub/http.hpp"
#include "reference/hub/repository_cache.hpp"

namespace scissorhands {
namespace {

namespace fs = std::filesystem;

/// A file up to this size is fetched for one run if the cache cannot take it.
constexpr Index kLargestTemporaryFile = Index{64} << 20;

/// A folder that is made when it is first needed, and removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder() = default;
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code gone;
    if (!path_.empty()) fs::remove_all(path_, gone);
  }

  const Path& path() {
    if (!path_.empty()) return path_;
    std::string name = fs::temp_directory_path() / "scissorhands-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr)
      throw Unavailable("{}: {}; set TMPDIR to another folder", name, last_system_error());
    return path_ = name;
  }

 private:
  Path path_;
};

/// NAME or OWNER/NAME, in the characters that the hub allows.
bool is_repository_name(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '/';
  };
  const auto is_edge = [](char c) { return c == '/' || c == '.' || c == '-'; };
  return !name.empty() && std::ranges::all_of(name, allowed) &&
         std::ranges::count(name, '/') <= 1 && !is_edge(name.front()) && !is_edge(name.back()) &&
         name.find("..") == std::string_view::npos;
}

/// One commit of a repository: decides, for each file, between the cache and the hub.
class HubModel {
 public:
  HubModel(std::string repository, HubSettings settings, Progress progress)
      : repository_(std::move(repository)),
        settings_(std::move(settings)),
        progress_(std::move(progress)),
        cache_(settings_.cache, repository_),
        commit_(cache_.main_commit()) {
    if (!settings_.offline) update();
    if (commit_.empty()) {
      throw InputError(
          "--model {}: is not a folder and not cached; unset HF_HUB_OFFLINE and "
          "TRANSFORMERS_OFFLINE to download it",
          repository_);
    }
  }

  /// Each file is looked up once, so a run gets one answer for it, and one warning at most.
  std::optional<Path> find(const std::string& file) {
    if (!found_.contains(file)) found_.emplace(file, look_up(file));
    return found_.at(file);
  }

 private:
  std::string url(const std::string& revision, const std::string& file) const {
    return fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, repository_, revision,
                       url_segment(file));
  }

  /// Learns which commit main is at, or falls back on the cache.
  void update() {
    HubAnswer config;
    try {
      config = describe_remote(settings_, url("main", "config.json"));
    } catch (const Unavailable& error) {
      if (commit_.empty()) {
        throw Unavailable(
            "--model {}: is not a folder, is not cached, and the hub cannot be "
            "reached ({})",
            repository_, error.what());
      }
      go_offline(error.what());
      return;
    } catch (const InputError& refusal) {
      if (commit_.empty()) throw;
      go_offline(refusal.what());
      return;
    }
    if (!config.file && commit_.empty()) {
      throw InputError("--model {}: is neither a folder nor a model on the hub; check the name",
                       repository_);
    }
    if (!config.file) {
      go_offline(url("main", "config.json") + ": HTTP 404");
    } else if (config.file->commit != commit_) {
      move_to(config.file->commit);
    }
  }

  void go_offline(std::string_view cause) {
    settings_.offline = true;
    settings_.notify(fmt::format("warning: using the cached {}: {}", repository_, cause));
  }

  void move_to(const std::string& commit) {
    try {
      cache_.set_main_commit(commit);
      commit_ = commit;
    } catch (const InputError& error) {
      if (commit_.empty()) throw InputError("{}; set HF_HUB_CACHE to another folder", error.what());
      settings_.notify(
          fmt::format("warning: using the cached {}, though the hub has a newer one: {}",
                      repository_, error.what()));
    }
  }

  std::optional<Path> look_up(const std::string& file) {
    Path path = cache_.path_of(commit_, file);
    if (fs::exists(path)) return path;
    if (cache_.is_known_absent(commit_, file)) return std::nullopt;
    if (settings_.offline) return go_without(file, "the hub cannot be asked for it");
    const HubAnswer answer = describe_remote(settings_, url(commit_, file));
    if (!answer.file) {
      if (answer.absent_from != commit_) require_unlisted(file);
      cache_.mark_absent(commit_, file);
      return std::nullopt;
    }
    const RemoteFile& remote = *answer.file;
    if (remote.commit != commit_) {
      throw Unavailable("{}: the answer is for the commit {}; check HF_ENDPOINT", remote.url,
                        remote.commit);
    }
    const auto download_to = [&](const Path& target) {
      download(settings_, remote, target,
               [&](Index done) { progress_("downloading " + file, done, remote.size); });
    };
    if (!cache_.is_read_only()) {
      cache_.add(remote, file, download_to);
      return path;
    }
    if (remote.size > kLargestTemporaryFile)
      return go_without(file, cache_.folder().string() + " is read-only");
    path = temporary_.path() / file;
    download_to(path);
    return path;
  }

  std::optional<Path> go_without(const std::string& file, std::string_view reason) const {
    settings_.notify(fmt::format(
        "warning: {}: going without {}, which is not cached, as {}; if the model has that file, "
        "the result may be wrong",
        repository_, file, reason));
    return std::nullopt;
  }

  /// After a 404 that may not be the hub's own, the commit's list of files decides.
  void require_unlisted(const std::string& file) {
    if (!listing_) listing_ = list_remote(settings_, repository_, commit_);
    if (listing_ && !listing_->contains(file)) return;
    throw Unavailable(
        "{}: HTTP 404, {}; check the proxy and HF_ENDPOINT, or download the model and name its "
        "folder",
        url(commit_, file),
        listing_ ? "though the hub lists that file"
                 : "but not from the hub itself, so the model may have that file");
  }

  std::string repository_;
  HubSettings settings_;
  Progress progress_;
  RepositoryCache cache_;
  std::string commit_;
  std::map<std::string, std::optional<Path>> found_;
  std::optional<std::set<std::string>> listing_;
  TemporaryFolder temporary_;
};

}  // namespace

ModelFiles open_hub_model(const std::string& repository, const HubSettings& settings,
                          const Progress& progress) {
  if (!is_repository_name(repository)) {
    throw InputError(
        "--model {}: is neither a folder nor a Hugging Face name such as "
        "openai-community/gpt2",
        quote(repository));
  }
  const auto model = std::make_shared<HubModel>(repository, settings, progress);
  return {repository, [model](const std::string& file) { return model->find(file); }};
}

ModelFiles open_model(const std::string& name, const Progress& progress, const Notify& notify) {
  std::error_code missing;
  if (fs::is_directory(name, missing)) return ModelFiles::in_folder(name);
  if (fs::exists(name, missing)) {
    throw InputError("--model {}: is a file; name the folder that holds config.json", name);
  }
  HubSettings settings = HubSettings::from_environment();
  settings.notify = notify;
  return open_hub_model(name, settings, progress);
}

}  // namespace scissorhands
