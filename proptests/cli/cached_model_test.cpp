// A model from the hub's cache, as the command sees it.
#include "proptests/cli/fixture.hpp"

namespace scissorhands {
namespace {

TEST_F(Cli, OfflineACachedModelRunsAndNamesAFileThatItMayLack) {
  const Path repository = scratch.path() / "models--org--name";
  const std::string commit(40, 'a');
  write_file(repository / "refs/main", commit);
  make_folder(repository / "snapshots");
  std::filesystem::create_directory_symlink(model, repository / "snapshots" / commit);
  const Finished cached =
      run_program({"env", "-u", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE=1", "HF_ENDPOINT=none://",
                   "HF_HUB_CACHE=~", "HOME=" + scratch.path().string(),
                   library_file("../../bin/scissorhands"), "tokenize", "--model", "org/name"});
  EXPECT_EQ(cached.code, 0);
  EXPECT_TRUE(contains(cached.err, "going without tokenizer_config.json"));
  EXPECT_FALSE(contains(cached.err, "none://"));
  ASSERT_EQ(run({"tokenize", "--model", model}), 0);
  EXPECT_EQ(cached.out, out);
}

}  // namespace
}  // namespace scissorhands
