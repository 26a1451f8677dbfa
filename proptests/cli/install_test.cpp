// The installed product, moved elsewhere and used as its users would.
#include <regex>

#include "oracle/host/installation.hpp"
#include "proptests/support/support.hpp"

namespace scissorhands {
namespace {

class Installed : public testing::Test {
 protected:
  void SetUp() override {
    succeed({"cmake", "--install", library_file("../.."), "--prefix", scratch.path() / "made"});
    std::filesystem::rename(scratch.path() / "made", prefix);
    scratch.copy(source_path("docs/examples/c-plugin"));
  }

  static std::string succeed(const std::vector<std::string>& command) {
    const Finished finished = run_program(command);
    EXPECT_EQ(finished.code, 0) << finished.out << finished.err;
    return finished.out;
  }

  void build_plugin() {
    succeed({"cmake", "-S", scratch.path(), "-B", build, "-G", "Ninja",
             "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_PREFIX_PATH=" + prefix.string()});
    succeed({"cmake", "--build", build});
  }

  Scratch scratch;
  Path prefix = scratch.path() / "moved";
  Path build = scratch.path() / "build";
};

TEST_F(Installed, BuildsTheExamplePluginWhoseTestPasses) {
  build_plugin();
  EXPECT_TRUE(contains(succeed({"ctest", "--test-dir", build, "--verbose"}),
                       "pass: paged attention in C agreed with the oracle on 1,000 cases"));
}

TEST_F(Installed, FailsThePluginIfItReadsOneSlotTooMany) {
  scratch.edit("plugin.c", "i < step->lengths[row]", "i <= step->lengths[row]");
  build_plugin();
  const Finished checked = run_program(
      {prefix / "bin/scissorhands", "check", "--subject", build / "libplugin.so", "--out", build});
  EXPECT_EQ(checked.code, 1);
  EXPECT_TRUE(contains(checked.out, "case     1 token (shrunk from"));
}

TEST_F(Installed, FindsItsOwnKernelsAndData) {
  const Path model = prefix / "share/scissorhands/demo-model";
  EXPECT_TRUE(contains(succeed({prefix / "bin/scissorhands", "compare", "--subject", "emulated",
                                "--model", model, "--max-tokens", "64"}),
                       "pass: emulated"));
}

TEST_F(Installed, HasEveryFileThatItsManualLinksTo) {
  const std::regex link_to_file(R"(\]\(([\w./-]+)[#)])");
  int links = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(prefix / "share/doc")) {
    const Path& page = file.path();
    if (page.extension() != ".md") continue;
    const std::string text = read_bytes(page);
    for (std::sregex_iterator link(text.begin(), text.end(), link_to_file), end; link != end;
         ++link, ++links)
      EXPECT_TRUE(exists(page.parent_path() / link->str(1))) << page << ": " << link->str(1);
  }
  EXPECT_GT(links, 0);
}

TEST(Wheel, HasTheCommandsVersion) {
  EXPECT_TRUE(contains(read_bytes(source_path("pyproject.toml")),
                       "\nversion = \"" + std::string(version()) + '"'));
}

}  // namespace
}  // namespace scissorhands
