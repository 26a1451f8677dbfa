// Which of the hub's answers count, and what happens when it gives none.
#include <unistd.h>

#include <cstdlib>
#include <deque>

#include "proptests/reference/mock_hub.hpp"
#include "proptests/support/support.hpp"
#include "reference/base/errors.hpp"
#include "reference/hub/hub.hpp"

namespace scissorhands {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNextCommit = "89abcdef0123456789abcdef0123456789abcdef";

std::string not_found_in(const std::string& commit) {
  return respond(404, "X-Error-Code: EntryNotFound\r\nX-Repo-Commit: " + commit + "\r\n");
}

std::string page(const std::string& body) { return respond(200, "", body.size(), body); }

std::string listing_of(const std::string& commit) {
  return page(R"({"sha": ")" + commit +
              R"(", "siblings": [{"rfilename": "config.json"}, {"rfilename": "present"}]})");
}

/// Makes a folder read-only while it lives. Root ignores permissions, so it acts as another user.
class ReadOnly {
 public:
  explicit ReadOnly(Path folder) : folder_(std::move(folder)) {
    set(static_cast<fs::perms>(0555));
    constexpr uid_t kNobody = 65534;
    if (was_root_) {
      EXPECT_EQ(::seteuid(kNobody), 0);
    }
  }
  ReadOnly(const ReadOnly&) = delete;
  ReadOnly& operator=(const ReadOnly&) = delete;
  ~ReadOnly() {
    if (was_root_) {
      EXPECT_EQ(::seteuid(0), 0);
    }
    set(fs::perms::owner_all);
  }

 private:
  void set(fs::perms permissions) const {
    fs::permissions(folder_, permissions);
    for (const Path& entry : fs::recursive_directory_iterator(folder_))
      fs::permissions(entry, permissions);
  }

  Path folder_;
  bool was_root_ = ::geteuid() == 0;
};

/// The model has config.json and `present`, and lacks `absent`.
class HubAnswers : public testing::Test {
 protected:
  void SetUp() override { ::setenv("no_proxy", "127.0.0.1", 1); }

  std::string serve(const std::string& request) {
    const auto asks = [&](const std::string& fragment) {
      return request.find(fragment) != std::string::npos;
    };
    if (!interruptions.empty() && asks(interrupted)) {
      std::string response = interruptions.front();
      interruptions.pop_front();
      return response;
    }
    if (asks("/api/models/org/name/revision/" + commit)) return listing;
    if (asks("/absent ")) return absence;
    return respond(200, fmt::format("X-Repo-Commit: {}\r\nETag: \"{}\"\r\n", commit, kConfigId), 2,
                   asks("GET ") ? "{}" : "");
  }

  /// The next requests with `fragment` get `responses`.
  void interrupt(const std::string& fragment, const std::deque<std::string>& responses) {
    interrupted = fragment;
    interruptions = responses;
  }

  ModelFiles open(bool offline = false) {
    notices.clear();
    return open_hub_model(
        "org/name",
        {.endpoint = hub.url(),
         .cache = cache.path(),
         .offline = offline,
         .attempts = 3,
         .sleep = [this](std::chrono::milliseconds time) { pauses.push_back(time.count()); },
         .notify = [this](std::string_view line) { notices += std::string(line) + '\n'; }});
  }
  ModelFiles open_offline() { return open(true); }

  Path root() const { return cache.path() / "models--org--name"; }
  Path mark(const char* file) const { return root() / ".no_exist" / kCommit / file; }

  std::string commit = kCommit;
  std::string absence = not_found_in(kCommit);
  std::string listing = respond(404, "");
  std::string interrupted;
  std::deque<std::string> interruptions;
  std::string notices;
  std::vector<Index> pauses;  // in milliseconds
  Scratch cache;
  MockServer hub{[this](const std::string& request) { return serve(request); }};
};

TEST_F(HubAnswers, TheHubsOwn404IsRememberedForThatCommitAlone) {
  EXPECT_FALSE(open().find("absent"));
  EXPECT_FALSE(open().find("absent"));
  EXPECT_FALSE(open_offline().find("absent"));
  EXPECT_EQ(notices, "");
  EXPECT_EQ(hub.count("/absent "), 1);
  absence = not_found_in(commit = kNextCommit);
  EXPECT_FALSE(open().find("absent"));
  EXPECT_EQ(hub.count("/absent "), 2);
}

TEST_F(HubAnswers, AnyOther404EndsTheRunAndIsNotRemembered) {
  const std::string own_commit = fmt::format("X-Repo-Commit: {}\r\n", kCommit);
  for (const std::string& answer :
       {respond(404, ""), respond(404, own_commit), not_found_in(kNextCommit),
        respond(404, "X-Error-Code: EntryNotFound\r\n"),
        respond(404, own_commit + "X-Error-Code: RevisionNotFound\r\n")}) {
    for (const std::string& list : {respond(404, ""), listing_of(kCommit)}) {
      listing = list;
      interrupt("/present ", {answer});
      EXPECT_THROW(open().find("present"), Unavailable) << answer;
      EXPECT_FALSE(fs::exists(mark("present")));
    }
  }
  EXPECT_TRUE(open().find("present"));
}

TEST_F(HubAnswers, AMirrorsBare404CountsIfTheListOfThatCommitLacksTheFile) {
  absence = respond(404, "");
  for (const std::string& list : {listing_of(kNextCommit), page("<html>Sign in</html>"), page("{}"),
                                  page(R"({"sha": ")" + commit + R"(", "siblings": []})")}) {
    listing = list;
    EXPECT_THROW(open().find("absent"), Unavailable) << list;
  }
  listing = listing_of(kCommit);
  EXPECT_FALSE(open().find("absent"));
  EXPECT_FALSE(open_offline().find("absent"));
  EXPECT_EQ(notices, "");
}

TEST_F(HubAnswers, AFileOfAnotherCommitIsRefused) {
  const ModelFiles files = open();
  commit = kNextCommit;
  EXPECT_THROW(files.find("present"), Unavailable);
}

TEST_F(HubAnswers, AnEmptyMarkIsDoubtedOfflineAndPutRightOnline) {
  open();
  for (const char* file : {"present", "absent"}) write_file(mark(file), "");
  EXPECT_FALSE(open_offline().find("present"));
  EXPECT_TRUE(contains(notices, "going without present"));
  EXPECT_EQ(read_bytes(open().require("present")), "{}");
  EXPECT_FALSE(fs::exists(mark("present")));
  EXPECT_FALSE(open().find("absent"));
  EXPECT_FALSE(open_offline().find("absent"));
  EXPECT_EQ(notices, "");
}

TEST_F(HubAnswers, OfflineAFileThatWasNeverAskedForCostsOneWarning) {
  open();
  const ModelFiles files = open_offline();
  EXPECT_FALSE(files.find("absent"));
  const std::string warning = notices;
  EXPECT_TRUE(contains(warning, "going without absent"));
  EXPECT_FALSE(files.find("absent"));
  EXPECT_EQ(notices, warning);
}

TEST_F(HubAnswers, OfflineTheListThatHuggingfaceHubSavedCounts) {
  open();
  const Path tree = root() / "trees" / (commit + ".json");
  write_file(tree, R"({"format_version": 1, "files": {"config.json": {}, "present": {}}})");
  EXPECT_FALSE(open_offline().find("absent"));
  EXPECT_EQ(notices, "");
  EXPECT_FALSE(open_offline().find("present"));
  EXPECT_TRUE(contains(notices, "going without present"));
  write_file(tree, R"({"format_version": 1, "files": {"config.js)");
  EXPECT_FALSE(open_offline().find("absent"));
  EXPECT_TRUE(contains(notices, "going without absent"));
}

TEST_F(HubAnswers, ACachedModelLoadsAfterARefusal) {
  const Path path = open().require("present");
  for (const int status : {401, 403, 404}) {
    interrupt("/main/", {respond(status, "")});
    EXPECT_EQ(open().require("present"), path);
    EXPECT_TRUE(contains(notices, "using the cached org/name"));
    EXPECT_TRUE(contains(notices, fmt::format("HTTP {}", status)));
  }
}

TEST_F(HubAnswers, AReadOnlyCacheServesWhatItHasAndTheHubTheRest) {
  const Path config = open().require("config.json");
  const ReadOnly guard(cache.path());
  ASSERT_THROW(write_file(root() / "probe", ""), InputError);
  Path fetched;
  {
    const ModelFiles files = open();
    EXPECT_EQ(files.require("config.json"), config);
    EXPECT_FALSE(files.find("absent"));
    EXPECT_EQ(read_bytes(fetched = files.require("present")), "{}");
    EXPECT_EQ(notices, "");
  }
  EXPECT_FALSE(fs::exists(fetched.parent_path()));

  interrupt("/present ",
            {respond(200, fmt::format("X-Repo-Commit: {}\r\nETag: {}\r\n", commit, kConfigId),
                     1'000'000'000)});
  EXPECT_FALSE(open().find("present"));
  EXPECT_TRUE(contains(notices, "is read-only"));

  commit = kNextCommit;
  EXPECT_EQ(open().require("config.json"), config);
  EXPECT_TRUE(contains(notices, "the hub has a newer one"));
}

TEST_F(HubAnswers, A429WaitsAsLongAsTheHubSaysAndTellsTheUser) {
  const std::string retry_after = respond(429, "Retry-After: 7\r\n");
  const std::string limit = respond(429, "RateLimit: \"resolvers\";r=0;t=55\r\nRetry-After: 2\r\n");
  for (const char* request : {"HEAD ", "GET "}) {
    fs::remove_all(root());
    pauses.clear();
    interrupt(request, {retry_after, limit});
    EXPECT_EQ(read_bytes(open().require("present")), "{}");
    EXPECT_EQ(pauses, (std::vector<Index>{8000, 56000}));
    EXPECT_TRUE(contains(notices, "(HTTP 429); waiting 56 s"));
  }
}

TEST_F(HubAnswers, A429ThatNamesNoTimeBacksOffAndThenGivesUp) {
  const std::string other_limit = respond(429, "RateLimit: \"api\";r=9;t=55\r\n");
  interrupt("HEAD ", {respond(429, "Retry-After: soon\r\n"), other_limit, other_limit});
  EXPECT_THROW(open(), Unavailable);
  EXPECT_EQ(pauses, (std::vector<Index>{500, 1000}));
}

TEST(ModelFolder, ALinkToNothingIsNotAnAbsentFile) {
  const Scratch folder;
  fs::create_symlink("../../blobs/gone", folder.path() / "tokenizer_config.json");
  const ModelFiles files = ModelFiles::in_folder(folder.path());
  EXPECT_TRUE(refuses([&] { files.find("tokenizer_config.json"); }, "is a link"));
  EXPECT_FALSE(files.find("absent"));
}

}  // namespace
}  // namespace scissorhands
