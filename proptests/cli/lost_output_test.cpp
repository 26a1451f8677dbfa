// A standard output that cannot be written costs no file, no verdict and no work.
#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "oracle/host/process.hpp"
#include "proptests/cli/fixture.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

struct Loss {
  const char* name;
  const char* redirection;  ///< in the shell; descriptor 9 is a pipe without a reader
  bool keeps_errors = true;
};

class LostOutput : public Cli, public testing::WithParamInterface<Loss> {
 protected:
  /// Returns how it ended, as Process::wait says it.
  std::string run_without_output(const Arguments& arguments) {
    std::array<int, 2> ends{};
    EXPECT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
    ::close(ends[0]);
    const Descriptor pipe(ends[1]);
    const Path log = scratch.write("errors", "");
    const Descriptor errors(::open(log.c_str(), O_WRONLY | O_CLOEXEC));
    const Arguments shell{"sh", "-c", std::string("exec \"$@\" ") + GetParam().redirection, "sh",
                          library_file("../../bin/scissorhands")};
    std::string end = Process(shell + arguments, {{errors.get(), 2}, {pipe.get(), 9}})
                          .wait(std::chrono::minutes(10));
    err = read_bytes(log);
    if (GetParam().keeps_errors) {
      EXPECT_TRUE(contains(err, "standard output cannot be written"));
    }
    return end;
  }

  Arguments eval{"eval",      "--model", model,   "--max-tokens", "128",
                 "--context", "64",      "--out", folder};
};

TEST_P(LostOutput, AVerdictReachesItsFilesAndAFailureKeepsItsCode) {
  const std::string junit = folder + "/junit.xml";
  const std::string results = folder + "/r.jsonl";
  for (const auto& [variant, code] : {std::pair{"two-pass", 0}, {"values-unmoved", 1}}) {
    std::filesystem::remove_all(folder);
    EXPECT_EQ(run_without_output({"check", "--subject", toy_subject(variant), "--cases", "30",
                                  "--no-shrink", "--out", folder, "--junit", junit, "--results",
                                  results}),
              code == 0 ? "exited with status 2" : "exited with status 1");
    EXPECT_TRUE(read_bytes(junit).ends_with("</testsuites>\n"));
    EXPECT_EQ(static_cast<bool>(contains(read_bytes(junit), "<failure")), code == 1);
    for (const std::string& line : split(read_bytes(results), "\n"))
      EXPECT_TRUE(JsonValue::parse(line, results).is_object());
    EXPECT_EQ(run({"merge", results}), code) << err;
  }
}

TEST_P(LostOutput, ASweepWritesItsFilesAndKeepsItsUnitsForTheNextRun) {
  const Arguments sweep = eval + Arguments{"--budget", "50%,25%"};
  EXPECT_EQ(run_without_output(sweep), "exited with status 2");
  const bool is_pipe = contains(GetParam().redirection, ">&9");
  EXPECT_EQ(static_cast<bool>(contains(err, "scissorhands  ")), GetParam().keeps_errors && !is_pipe)
      << err;
  EXPECT_EQ(split(read_bytes(folder + "/perplexity.csv"), "\n").size(), 4U);
  EXPECT_EQ(run(sweep), 0);
  EXPECT_TRUE(contains(err, "has 2 finished units"));
}

TEST_P(LostOutput, ACommandThatOnlyPrintsIsNoSuccess) {
  for (const Arguments& command : {Arguments{"--version"},
                                   {"eval", "--help"},
                                   {"generate", "--model", model, "--prompt", "A"}})
    EXPECT_EQ(run_without_output(command), "exited with status 2");
}

TEST_F(Cli, AFullDiskDoesNotHideAFailure) {
  const Arguments check{"check", "--cases", "30", "--no-shrink", "--out", folder, "--subject"};
  const Arguments junit{"--junit", "/dev/full"};
  EXPECT_EQ(run(check + Arguments{toy_subject("two-pass")} + junit), 2);
  const Arguments failing =
      check + Arguments{toy_subject("values-unmoved"), "--results", folder + "/r.jsonl"};
  EXPECT_EQ(run(failing + junit), 1);
  EXPECT_TRUE(contains(err, "No space left"));

  // A failure is run and recorded again, and now the results file may not grow.
  const Finished finished =
      run_program(Arguments{"sh", "-c", R"({ (ulimit -f 0; "$@"); echo "code $?"; } 2>&1 | cat)",
                            "sh", library_file("../../bin/scissorhands")} +
                  failing);
  EXPECT_TRUE(contains(finished.out, "the failure was not recorded"));
  EXPECT_TRUE(finished.out.ends_with("code 1\n")) << finished.out;
}

INSTANTIATE_TEST_SUITE_P(Streams, LostOutput,
                         testing::Values(Loss{"Closed", ">&-"}, Loss{"BrokenPipe", ">&9"},
                                         Loss{"FullDisk", ">/dev/full"},
                                         Loss{"AllClosed", "<&- >&- 2>&-", false},
                                         Loss{"BothInABrokenPipe", ">&9 2>&9", false}),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace scissorhands
