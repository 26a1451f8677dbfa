#include "reference/hub/hub_client.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <memory>

#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"
#include "reference/base/parse.hpp"
#include "reference/hub/http.hpp"

namespace scissorhands {
namespace {

constexpr int kMostRedirects = 10;
constexpr Index kSecondsInADay = 86'400;
constexpr std::size_t kLongestListing = std::size_t{1} << 26;
constexpr std::size_t kSha1Digits = 40;
constexpr std::size_t kSha256Digits = 64;

/// Follows redirects, until one that describes the file if the request is a HEAD.
HttpResponse follow(const HubSettings& settings, HttpRequest request) {
  for (int hop = 0; hop < kMostRedirects; ++hop) {
    request.bearer_token = same_origin(request.url, settings.endpoint) ? settings.token : "";
    HttpResponse response = http(request);
    const bool describes = !request.receive && response.headers.contains("x-linked-size");
    if (response.redirect.empty() || describes) return response;
    request.url = response.redirect;
  }
  return {.failure = "too many redirects"};
}

bool is_transient(const HttpResponse& response) {
  return !response.failure.empty() || response.status >= 500 || response.status == 429 ||
         response.status == 408;
}

std::string cause_of(const HttpResponse& response) {
  return response.failure.empty() ? fmt::format("HTTP {}", response.status) : response.failure;
}

/// How long the hub asks us to wait, or 0. Its own header for that is RateLimit: "api";r=0;t=55,
/// with the requests that remain and the seconds until there are more.
Index seconds_asked(const HttpResponse& response) {
  const auto limits = response.headers.find("ratelimit");
  if (response.status != 429 || limits == response.headers.end()) return response.retry_after;
  for (const std::string& limit : split(limits->second, ",")) {
    const std::vector<std::string> parts = split(limit, "; =");
    if (parts.size() >= 5 && parts[1] == "r" && parts[2] == "0" && parts[3] == "t")
      return std::strtoll(parts[4].c_str(), nullptr, 10);
  }
  return response.retry_after;
}

/// Waits after `response` ended the attempt of this number, which counts from 1.
void pause(const HubSettings& settings, const HttpResponse& response, int attempt) {
  std::chrono::milliseconds time = settings.first_pause * (1 << (attempt - 1));
  const Index asked = std::min(seconds_asked(response), kSecondsInADay);
  if (asked > 0) time = std::chrono::seconds(asked + 1);  // the hub rounds its seconds down
  if (asked > 0 || response.status == 429) {
    settings.notify(fmt::format("the hub asks for a pause ({}); waiting {:g} s", cause_of(response),
                                std::chrono::duration<double>(time).count()));
  }
  settings.sleep(time);
}

/// Sends a request again while its failure may pass. Returns the last response.
HttpResponse with_retries(const HubSettings& settings, const std::function<HttpResponse()>& send) {
  for (int attempt = 1;; ++attempt) {
    HttpResponse response = send();
    if (!is_transient(response) || response.unreachable || attempt >= settings.attempts)
      return response;
    pause(settings, response, attempt);
  }
}

/// Both kinds of id become file names, so nothing but a hash is accepted.
bool is_hash(std::string_view text) {
  return (text.size() == kSha1Digits || text.size() == kSha256Digits) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

RemoteFile read_description(HttpResponse& response, const std::string& url) {
  const auto either = [&](const char* first, const char* second) {
    return response.headers[response.headers.contains(first) ? first : second];
  };
  std::string etag = either("x-linked-etag", "etag");
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  const std::string commit = response.headers["x-repo-commit"];
  const std::string size = either("x-linked-size", "content-length");
  if (!is_hash(etag) || !is_hash(commit) || size.empty()) {
    throw Unavailable("{}: the answer lacks the file's commit, hash or size; check HF_ENDPOINT",
                      url);
  }
  return {url, commit, etag, parse_integer(size, url, 0, std::numeric_limits<Index>::max())};
}

bool has_hash(const Path& path, const RemoteFile& remote) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  const bool git_object = remote.etag.size() == kSha1Digits;
  EVP_DigestInit_ex(context.get(), git_object ? EVP_sha1() : EVP_sha256(), nullptr);
  if (git_object) {
    const std::string header = fmt::format("blob {}", remote.size);
    EVP_DigestUpdate(context.get(), header.c_str(), header.size() + 1);
  }
  if (remote.size > 0) {
    const MappedFile file(path);
    EVP_DigestUpdate(context.get(), file.bytes().data(), file.bytes().size());
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  EVP_DigestFinal_ex(context.get(), digest.data(), &length);
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + length, "")) ==
         remote.etag;
}

/// The part of a blob that has arrived so far.
class PartialFile {
 public:
  explicit PartialFile(Path path)
      : path_(std::move(path)),
        file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
    check(static_cast<bool>(file_));
  }

  const Path& path() const { return path_; }
  Index size() const { return ::lseek(file_.get(), 0, SEEK_END); }
  void append(std::string_view piece) const { check(write_all(file_.get(), piece)); }
  void clear() const { check(::ftruncate(file_.get(), 0) == 0); }
  void publish(const Path& name) const {
    check(::fsync(file_.get()) == 0 && std::rename(path_.c_str(), name.c_str()) == 0);
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) {
      throw Unavailable("{}: {}; make room or set HF_HUB_CACHE", path_.string(),
                        last_system_error());
    }
  }

  Path path_;
  Descriptor file_;
};

HttpResponse fetch_rest(const HubSettings& settings, const RemoteFile& remote,
                        const PartialFile& partial, const std::function<void(Index)>& progress) {
  bool started = false;
  const auto receive = [&](long status, std::string_view piece) {
    if (!std::exchange(started, true) && status != 206) partial.clear();  // the range was ignored
    if (partial.size() + std::ssize(piece) > remote.size) {
      partial.clear();
      throw Unavailable("{}: the hub sent more than the {} bytes it announced", remote.url,
                        remote.size);
    }
    partial.append(piece);
    progress(partial.size());
  };
  return follow(settings, {.url = remote.url, .first_byte = partial.size(), .receive = receive});
}

}  // namespace

HubAnswer describe_remote(const HubSettings& settings, const std::string& url) {
  HttpResponse response = with_retries(settings, [&] { return follow(settings, {.url = url}); });
  if (is_transient(response)) throw Unavailable("{}: {}", url, cause_of(response));
  if (response.status == 404) {
    const bool is_hubs_own = response.headers["x-error-code"] == "EntryNotFound";
    return {.absent_from = is_hubs_own ? response.headers["x-repo-commit"] : ""};
  }
  if (response.status >= 400) {
    throw InputError(
        "{}: the hub refuses it ({}); check the model's name, and if it is private or gated, {}",
        url, cause_of(response),
        settings.token.empty() ? "set HF_TOKEN, without HF_HUB_DISABLE_IMPLICIT_TOKEN"
                               : "that HF_TOKEN or the saved token gives access to it");
  }
  return {.file = read_description(response, url)};
}

std::optional<std::set<std::string>> list_remote(const HubSettings& settings,
                                                 const std::string& repository,
                                                 const std::string& commit) {
  const std::string url =
      fmt::format("{}/api/models/{}/revision/{}", settings.endpoint, repository, commit);
  std::string body;
  const auto receive = [&](long /*status*/, std::string_view piece) {
    body += piece;
    if (body.size() > kLongestListing) throw Unavailable("{}: the answer does not end", url);
  };
  const HttpResponse response = with_retries(settings, [&] {
    body.clear();
    return follow(settings, {.url = url, .receive = receive});
  });
  if (response.status != 200 || !response.failure.empty()) return std::nullopt;
  try {
    const JsonValue model = JsonValue::parse(body, url);
    std::set<std::string> names;
    for (const JsonValue& file : model["siblings"].elements())
      names.insert(file["rfilename"].string());
    if (model["sha"].string() != commit || !names.contains("config.json")) return std::nullopt;
    return names;
  } catch (const InputError&) {
    return std::nullopt;  // such as a proxy's own page
  }
}

void download(const HubSettings& settings, const RemoteFile& remote, const Path& blob,
              const std::function<void(Index)>& progress) {
  const PartialFile partial(blob.string() + ".incomplete");
  std::string cause;
  HttpResponse response;
  Index furthest = partial.size();
  for (int attempt = 0; attempt < settings.attempts; ++attempt) {
    if (attempt > 0) pause(settings, response, attempt);
    if (partial.size() < remote.size) {
      response = fetch_rest(settings, remote, partial, progress);
      cause = cause_of(response);
      if (response.status >= 400 && !is_transient(response)) break;
    }
    if (partial.size() >= remote.size) {
      if (partial.size() == remote.size && has_hash(partial.path(), remote)) {
        partial.publish(blob);
        return;
      }
      cause = "the file does not have the hash that the hub announced";
      partial.clear();
    } else if (partial.size() > furthest) {
      furthest = partial.size();
      attempt = 0;
    }
  }
  throw Unavailable("{}: the download failed: {}; run the command again to resume", remote.url,
                    cause);
}

}  // namespace scissorhands
