// The variables that huggingface_hub reads.
#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "proptests/support/support.hpp"
#include "reference/base/environment.hpp"
#include "reference/hub/hub_settings.hpp"

namespace scissorhands {
namespace {

/// Starts with none of the variables and a scratch home, and restores them afterwards.
class HubVariables : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name :
         {"HOME", "XDG_CACHE_HOME", "HF_HOME", "HUGGINGFACE_HUB_CACHE", "HF_HUB_CACHE", "HF_TOKEN",
          "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN",
          "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}) {
      before[name] = environment(name);
      ::unsetenv(name);
    }
    ::setenv("HOME", home.path().c_str(), 1);
  }
  void TearDown() override {
    for (const auto& [name, value] : before) {
      ::unsetenv(name.c_str());
      if (!value.empty()) ::setenv(name.c_str(), value.c_str(), 1);
    }
  }

  /// The variable stays set.
  static HubSettings with(const char* name, const std::string& value) {
    ::setenv(name, value.c_str(), 1);
    return HubSettings::from_environment();
  }

  Scratch home;
  std::map<std::string, std::string> before;
};

TEST_F(HubVariables, EachNameOfTheCacheOverridesThoseBeforeIt) {
  EXPECT_EQ(HubSettings::from_environment().cache, home.path() / ".cache/huggingface/hub");
  EXPECT_EQ(with("XDG_CACHE_HOME", "~/a").cache, home.path() / "a/huggingface/hub");
  EXPECT_EQ(with("HF_HOME", "~/b").cache, home.path() / "b/hub");
  EXPECT_EQ(with("HUGGINGFACE_HUB_CACHE", "~/c").cache, home.path() / "c");
  EXPECT_EQ(with("HF_HUB_CACHE", "/d").cache, "/d");
}

TEST_F(HubVariables, PathsExpandAsInPython) {
  EXPECT_EQ(with("HF_HUB_CACHE", "~").cache, home.path());
  EXPECT_EQ(with("HF_HUB_CACHE", "$HOME/a").cache, home.path() / "a");
  EXPECT_EQ(with("HF_HUB_CACHE", "${HOME}/a").cache, home.path() / "a");
  for (const char* literal : {"/a/~/b", "~no-such-user/a", "/$HF_HOME/a", "/${HOME/a", "/a$"})
    EXPECT_EQ(with("HF_HUB_CACHE", literal).cache, literal);
  const passwd* account = ::getpwuid(::getuid());
  if (account == nullptr) GTEST_SKIP() << "this user has no account, so ~USER was not tried";
  const std::string user = account->pw_name;
  const std::string folder = account->pw_dir;
  EXPECT_EQ(with("HF_HUB_CACHE", '~' + user + "/a").cache, folder + "/a");
}

TEST_F(HubVariables, EachSourceOfTheTokenOverridesThoseBeforeIt) {
  EXPECT_EQ(HubSettings::from_environment().token, "");
  home.write(".cache/huggingface/token", "saved\n");
  EXPECT_EQ(HubSettings::from_environment().token, "saved");
  EXPECT_EQ(with("HF_TOKEN_PATH", "~/elsewhere").token, "");
  home.write("elsewhere", "\xEF\xBB\xBFmoved\r\n");
  EXPECT_EQ(HubSettings::from_environment().token, "moved");
  EXPECT_EQ(with("HUGGING_FACE_HUB_TOKEN", "older").token, "older");
  EXPECT_EQ(with("HF_TOKEN", " newer ").token, "newer");
  EXPECT_EQ(with("HF_HUB_DISABLE_IMPLICIT_TOKEN", "0").token, "newer");
  EXPECT_EQ(with("HF_HUB_DISABLE_IMPLICIT_TOKEN", "True").token, "");
}

TEST_F(HubVariables, TransformersOfflineCountsUnlessTheHubsOwnVariableIsSet) {
  EXPECT_FALSE(HubSettings::from_environment().offline);
  EXPECT_TRUE(with("TRANSFORMERS_OFFLINE", "1").offline);
  EXPECT_FALSE(with("HF_HUB_OFFLINE", "0").offline);
  EXPECT_TRUE(with("HF_HUB_OFFLINE", "YES").offline);
}

}  // namespace
}  // namespace scissorhands
