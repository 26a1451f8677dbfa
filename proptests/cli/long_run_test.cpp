// Resuming, shards and merging.
#include <fmt/core.h>

#include <algorithm>

#include "proptests/cli/fixture.hpp"

namespace scissorhands {
namespace {

class LongRuns : public Cli {
 protected:
  /// Every key of a sweep's runs but the time.
  static std::string numbers_of(const JsonValue& json) {
    std::string numbers;
    for (const JsonValue& run : json["runs"].elements()) {
      for (const auto& [key, value] : run.members())
        numbers += key == "seconds" ? "" : value.dump() + ' ';
    }
    return numbers;
  }

  std::string shard(int index, int count) const {
    return folder + "/r.shard-" + std::to_string(index) + "-of-" + std::to_string(count) + ".jsonl";
  }

  Arguments merge_of(const Arguments& command, int count) {
    Arguments merge{"merge", "--out", folder};
    for (int index = count - 1; index >= 0; --index) {
      run(command + Arguments{"--results", results, "--shard",
                              std::to_string(index) + '/' + std::to_string(count)});
      merge.push_back(shard(index, count));
    }
    return merge;
  }

  std::string results = folder + "/r.jsonl";
  Arguments sweep{
      "eval",  "--model", model,      "--max-tokens",        "500",      "--context", "64",
      "--out", folder,    "--policy", "scissorhands,random", "--budget", "50%,25%"};
};

TEST_F(LongRuns, ASweepHasABaselineAPlotAndLeavesNoResultsFileUnasked) {
  const JsonValue json = run_json(sweep + Arguments{"--max-loss", "500%"});
  EXPECT_EQ(json["baseline"]["policy"].string(), "full");
  EXPECT_EQ(json["smallest"]["cache_bytes"].dump(),
            json["runs"].elements().at(3)["cache_bytes"].dump());
  EXPECT_FALSE(run_json(sweep + Arguments{"--max-loss", "0%"})["smallest"]);
  EXPECT_TRUE(contains(read_bytes(folder + "/perplexity.svg"), "random f64"));
  EXPECT_EQ(std::ranges::count(read_bytes(folder + "/perplexity.csv"), '\n'), 6);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 2);
}

TEST_F(LongRuns, ResumeFromAFileCutAnywhereAndRefuseOtherSettings) {
  const Arguments command = sweep + Arguments{"--results", results};
  const std::string expected = numbers_of(run_json(command));
  const std::string whole = read_bytes(results);
  const std::size_t third_line = whole.find('\n', whole.find('\n') + 1) + 1;
  for (const std::size_t cut : {third_line - 1, third_line, third_line + 9, whole.size() - 3}) {
    write_file(results, whole.substr(0, cut));
    EXPECT_EQ(numbers_of(run_json(command)), expected);
    EXPECT_TRUE(contains(err, "resuming"));
    EXPECT_TRUE(read_bytes(results).starts_with(whole.substr(0, third_line)));
    EXPECT_EQ(std::ranges::count(read_bytes(results), '\n'), 9);
  }
  const std::string before = read_bytes(results);
  for (const Arguments& other : {Arguments{"--recent", "3"}, {"--seed", "1"}, {"--stride", "63"}}) {
    EXPECT_EQ(run(command + other), 2);
    EXPECT_TRUE(contains(err, "other settings"));
  }
  EXPECT_EQ(read_bytes(results), before);
  EXPECT_EQ(run(sweep + Arguments{"--results", scratch.write("notes", "my notes")}), 2);
  EXPECT_EQ(read_bytes(scratch.path() / "notes"), "my notes");
}

TEST_F(LongRuns, MergedShardsGiveTheUnshardedNumbersAndAMissingOneIsNamed) {
  const std::string task =
      scratch.write("task", R"({"query": "The canal", "choices": ["was dry", "sang"], "gold": 0}
{"query": "The lock", "choices": ["flew", "keeper"], "gold": 1}
{"query": "In the town", "choices": ["of", "zzz"], "gold": 1})");
  for (const Arguments& command :
       {Arguments{"eval", "--model", model, "--task", "choices", "--data", task, "--out", folder},
        sweep}) {
    std::filesystem::remove_all(folder);
    const std::string expected = numbers_of(run_json(command));
    EXPECT_EQ(numbers_of(run_json(merge_of(command, 4))), expected);
  }
  EXPECT_EQ(run({"merge", shard(0, 4), shard(2, 4)}), 2);
  EXPECT_TRUE(contains(err, "shards 1/4, 3/4 are missing"));
  write_file(shard(3, 4), split(read_bytes(shard(3, 4)), "\n").front());
  EXPECT_EQ(run({"merge", shard(0, 4), shard(1, 4), shard(2, 4), shard(3, 4)}), 2);
  EXPECT_TRUE(contains(err, "shard 3/4 did not finish"));
  run(sweep + Arguments{"--seed", "5", "--results", folder + "/other", "--shard", "1/4"});
  EXPECT_EQ(run({"merge", shard(0, 4), folder + "/other.shard-1-of-4"}), 2);
  EXPECT_TRUE(contains(err, "other settings"));
}

TEST_F(LongRuns, AShardedCheckMergesToTheSamePassOrTheSameFirstFailure) {
  for (const auto& [variant, code] : {std::pair{"two-pass", 0}, {"values-unmoved", 1}}) {
    std::filesystem::remove_all(folder);
    const Arguments command{"check", "--subject", toy_subject(variant), "--cases", "60",
                            "--out", folder};
    const JsonValue expected = run_json(command, code);
    const JsonValue merged = run_json(merge_of(command, 3), code);
    for (const char* key :
         {"verdict", "cases", "steps", "evictions", "allowance_used", "failures"}) {
      EXPECT_EQ(merged[key].dump(), expected[key].dump()) << key;
    }
    const JsonValue resumed = run_json(command + Arguments{"--results", results}, code);
    EXPECT_EQ(run_json(command + Arguments{"--results", results}, code).dump(), resumed.dump());
  }
  EXPECT_EQ(
      run({"check", "--subject", toy_subject("two-pass"), "--cases", "60", "--results", results}),
      2);
}

TEST_F(LongRuns, AFailureThatDoesNotRecurIsOverwrittenAndAnEmptyShardIsNoError) {
  const Arguments command{"check",     "--subject", toy_subject("two-pass"), "--cases", "2",
                          "--results", results};
  ASSERT_EQ(run(command), 0);
  scratch.edit("out/r.jsonl", R"("verdict": "pass")", R"("verdict": "fail")");
  EXPECT_EQ(run(command), 0);
  EXPECT_EQ(run({"merge", results}), 0) << err;
  EXPECT_EQ(run(command + Arguments{"--shard", "3/4"}), 0);
  EXPECT_EQ(run({"merge", results, "--max-loss", "1%"}), 2);
}

TEST_F(LongRuns, APassFromTheFirstReleasesSmallerCasesIsNotTakenOnTrust) {
  const Arguments command{
      "check", "--subject", toy_subject("kv-head-modulo"), "--results", results, "--cases", "20"};
  ASSERT_EQ(run(command), 1);
  std::string records = split(read_bytes(results), "\n").front() + '\n';
  for (Index unit = 0; unit < 20; ++unit) {
    records += fmt::format(R"({{"unit": {}, "verdict": "pass", "steps": 1, "evictions": 0, )"
                           R"("undetermined": 0, "allowance_used": 0}})"
                           "\n",
                           unit);
  }
  scratch.write("out/r.jsonl", records);
  EXPECT_EQ(run({"merge", results}), 0) << err;
  EXPECT_EQ(run(command), 1);
  EXPECT_TRUE(contains(err, "run again"));
  EXPECT_EQ(run({"merge", results}), 1) << err;
}

TEST_F(LongRuns, UnitsOutliveAReportThatCannotBeWritten) {
  make_folder(folder + "/perplexity.csv");
  EXPECT_EQ(run(sweep), 2);
  std::filesystem::remove(folder + "/perplexity.csv");
  EXPECT_EQ(run(sweep), 0);
  EXPECT_TRUE(contains(err, "has 8 finished units"));
}

TEST_F(LongRuns, TakeTheirShardFromSlurm) {
  const Arguments command = Arguments{library_file("../../bin/scissorhands")} + sweep +
                            Arguments{"--results", results, "--shard", "auto"};
  const Arguments array{"env",
                        "-i",
                        "SLURM_ARRAY_TASK_ID=2",
                        "SLURM_ARRAY_TASK_MIN=1",
                        "SLURM_ARRAY_TASK_COUNT=3",
                        "SLURM_PROCID=1",
                        "SLURM_NTASKS=2"};
  EXPECT_TRUE(contains(run_program(array + command).out, "shard 1/3 has finished"));
  EXPECT_TRUE(
      contains(run_program(array + Arguments{"SLURM_STEP_ID=0"} + command).out, "shard 3/6"));
  EXPECT_TRUE(contains(run_program(Arguments{"env", "-i"} + command).err, "found no rank"));
}

TEST_F(LongRuns, TakeTheirShardFromARealMpirun) {
  if (run_program({"sh", "-c", "command -v mpirun.openmpi"}).code != 0) {
    GTEST_SKIP() << "Open MPI is not installed";
  }
  const Finished launched = run_program(
      Arguments{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca",
                "plm_rsh_agent", "sh", "-n", "3", library_file("../../bin/scissorhands")} +
      sweep + Arguments{"--results", results, "--shard", "auto", "--threads", "1"});
  ASSERT_EQ(launched.code, 0) << launched.err;
  EXPECT_EQ(numbers_of(run_json({"merge", "--out", folder, shard(0, 3), shard(1, 3), shard(2, 3)})),
            numbers_of(run_json(sweep)));
}

TEST_F(LongRuns, AFileOfVersionOneStillResumes) {
  write_file(results, read_bytes(source_path("data/formats/results-v1-eval.jsonl")));
  ASSERT_EQ(run({"eval", "--model", model, "--max-tokens", "192", "--context", "64", "--budget",
                 "50%,25%", "--results", results, "--out", folder}),
            0)
      << err;
  EXPECT_TRUE(contains(err, "has 3 finished units"));
}

TEST_F(LongRuns, FilesOfVersionOneStillMerge) {
  const JsonValue sweep_json =
      run_json({"merge", source_path("data/formats/results-v1-eval.jsonl"), "--out", folder});
  EXPECT_EQ(sweep_json["runs"].elements().at(0)["tokens"].integer(0), 189);
  const JsonValue check_json =
      run_json({"merge", source_path("data/formats/results-v1-check.jsonl")}, 1);
  EXPECT_EQ(check_json["failures"].elements().at(0)["kind"].string(), "eviction");
}

}  // namespace
}  // namespace scissorhands
