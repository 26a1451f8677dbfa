#include <cstdlib>
#include <future>

#include "proptests/reference/mock_hub.hpp"
#include "proptests/support/support.hpp"
#include "reference/base/errors.hpp"
#include "reference/hub/hub.hpp"

namespace scissorhands {
namespace {

namespace fs = std::filesystem;

// The SHA-256 of a million times 'a'.
constexpr const char* kWeightsId =
    "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";
constexpr std::size_t kSize = 1'000'000;

/// As on the real hub, a small file is behind a relative redirect, and a large one on another host.
class Hub : public testing::Test {
 protected:
  void SetUp() override { ::setenv("no_proxy", "127.0.0.1", 1); }

  std::string serve_hub(const std::string& request) {
    const auto asks = [&](const char* fragment) {
      return request.find(fragment) != std::string::npos;
    };
    const std::string commit = fmt::format("X-Repo-Commit: {}\r\n", kCommit);
    if (outages-- > 0) return respond(503, "");
    if (asks("/gated/")) return respond(401, "");
    if (asks("/small"))
      return respond(200, commit + fmt::format("ETag: W/\"{}\"\r\n", kConfigId), 2,
                     asks("GET ") ? "{}" : "");
    if (!asks("/org/name/")) return respond(404, "");
    if (asks("/config.json")) return respond(307, "Location: /small\r\n");
    if (!asks("/weights")) return respond(404, commit + "X-Error-Code: EntryNotFound\r\n");
    return respond(
        302,
        commit + fmt::format("X-Linked-Etag: \"{}\"\r\nX-Linked-Size: {}\r\nLocation: {}/blob\r\n",
                             etag, kSize, storage.url()));
  }

  std::string serve_storage(const std::string& request) const {
    const auto range = request.find("bytes=");
    const std::size_t first =
        range == std::string::npos || !honours_ranges ? 0 : std::stoul(request.substr(range + 6));
    const std::string headers =
        first == 0 ? "" : fmt::format("Content-Range: bytes {}-{}/{}\r\n", first, kSize - 1, kSize);
    return respond(first == 0 ? 200 : 206, headers, content.size() - first,
                   content.substr(first, breaks_after));
  }

  HubSettings settings() const {
    return {.endpoint = hub.url(),
            .token = "secret",
            .cache = cache.path(),
            .attempts = 3,
            .first_pause = {}};
  }
  Path fetch() const { return open_hub_model("org/name", settings()).require("weights"); }
  Path root() const { return cache.path() / "models--org--name"; }
  Path blob() const { return root() / "blobs" / kWeightsId; }

  std::string content = std::string(kSize, 'a');
  std::string etag = kWeightsId;
  std::size_t breaks_after = std::string::npos;
  bool honours_ranges = true;
  int outages = 0;
  Scratch cache;
  MockServer storage{[this](const std::string& request) { return serve_storage(request); }};
  MockServer hub{[this](const std::string& request) { return serve_hub(request); }};
};

TEST_F(Hub, FillsTheSharedCacheOnceAndReportsProgress) {
  Index done = 0;
  const ModelFiles files = open_hub_model("org/name", settings(),
                                          [&](std::string_view, Index now, Index) { done = now; });
  EXPECT_EQ(read_bytes(files.require("config.json")), "{}");
  EXPECT_EQ(files.require("weights"), root() / "snapshots" / kCommit / "weights");
  EXPECT_EQ(done, Index{kSize});
  EXPECT_FALSE(files.find("absent"));
  EXPECT_EQ(read_bytes(root() / "refs/main"), kCommit);
  EXPECT_EQ(fs::read_symlink(fetch()), Path("../../blobs") / kWeightsId);
  EXPECT_EQ(read_bytes(blob()), content);
  EXPECT_EQ(storage.count("GET "), 1);
}

TEST_F(Hub, TheTokenGoesToTheHubAlone) {
  fetch();
  EXPECT_EQ(hub.count("Authorization: Bearer secret"), hub.count("HTTP/"));
  EXPECT_EQ(storage.count("secret"), 0);
}

TEST_F(Hub, RetriesAndResumesForAsLongAsItMakesProgress) {
  outages = 2;
  breaks_after = 150'000;
  EXPECT_EQ(read_bytes(fetch()), content);
  EXPECT_EQ(storage.count("GET "), 7);
  EXPECT_EQ(storage.count("Range: bytes=900000-"), 1);
}

TEST_F(Hub, StartsAgainIfTheServerIgnoresTheRange) {
  write_file(blob().string() + ".incomplete", "bbb");
  honours_ranges = false;
  EXPECT_EQ(read_bytes(fetch()), content);
  EXPECT_EQ(storage.count("GET "), 1);
}

TEST_F(Hub, RecoversFromACorruptPartialFile) {
  write_file(blob().string() + ".incomplete", "bbb");
  EXPECT_EQ(read_bytes(fetch()), content);
}

TEST_F(Hub, AFileOfTheWrongHashOrSizeNeverGetsItsName) {
  for (const std::string& wrong :
       {std::string(kSize, 'b'), std::string(kSize + 1, 'a'), std::string(kSize - 1, 'a')}) {
    content = wrong;
    EXPECT_THROW(fetch(), Unavailable);
    EXPECT_FALSE(fs::exists(blob()));
    EXPECT_FALSE(fs::is_symlink(root() / "snapshots" / kCommit / "weights"));
  }
}

TEST_F(Hub, AnEtagThatIsNoHashIsNotUsedAsAFileName) {
  etag = "../elsewhere";
  EXPECT_THROW(fetch(), Unavailable);
  EXPECT_EQ(storage.count("GET "), 0);
}

TEST_F(Hub, SeveralAtOnceDownloadOnce) {
  std::vector<std::future<std::string>> readers(4);
  for (auto& reader : readers)
    reader = std::async(std::launch::async, [&] { return read_bytes(fetch()); });
  for (auto& reader : readers) EXPECT_EQ(reader.get(), content);
  EXPECT_EQ(storage.count("GET "), 1);
}

TEST_F(Hub, UsesTheCacheWhenOfflineOrUnreachable) {
  const MockServer closed(nullptr);
  HubSettings unreachable = settings();
  unreachable.endpoint = closed.url();
  HubSettings offline = settings();
  offline.offline = true;
  EXPECT_THROW(open_hub_model("org/name", unreachable), Unavailable);
  EXPECT_TRUE(refuses([&] { open_hub_model("org/name", offline); }, "HF_HUB_OFFLINE"));

  const Path path = fetch();
  const long requests = hub.count("HTTP/");
  EXPECT_EQ(open_hub_model("org/name", unreachable).require("weights"), path);
  EXPECT_EQ(open_hub_model("org/name", offline).require("weights"), path);
  EXPECT_EQ(hub.count("HTTP/"), requests);
}

TEST_F(Hub, SaysWhyThereIsNoSuchModel) {
  EXPECT_TRUE(
      refuses([&] { open_hub_model("org/other", settings()); }, "neither a folder nor a model"));
  EXPECT_TRUE(refuses([&] { open_hub_model("org/gated", settings()); }, "HF_TOKEN"));
  EXPECT_TRUE(refuses([&] { open_hub_model("../name", settings()); },
                      "neither a folder nor a Hugging Face name"));
}

}  // namespace
}  // namespace scissorhands
