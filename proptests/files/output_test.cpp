// What the command writes: users' text stays text, and a file is whole or absent.
#include <algorithm>

#include "oracle/report/junit.hpp"
#include "oracle/report/plot.hpp"
#include "proptests/cli/fixture.hpp"

namespace scissorhands {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAwkward = "<b a=\"1\" c='2'>&amp; &#xZ ]]> \x01\xFF\uFFFF";

TEST(UsersText, StaysTextInEveryPartOfAPageAndOfJunit) {
  const Table table{{kAwkward}, {{kAwkward}}};
  const Section section{kAwkward, kAwkward,       Verdict::kFail,         kAwkward,
                        {table},  kAwkward,       {{kAwkward, kAwkward}}, {table},
                        {},       {{kAwkward, 1}}};
  for (const std::string& markup : {to_html(kAwkward, {section, section}, kAwkward, section),
                                    to_junit(section, kAwkward, kAwkward)}) {
    EXPECT_TRUE(contains(markup, "&#60;b a=&#34;1&#34; c=&#39;2&#39;&#62;&#38;amp;"));
    for (const char* raw :
         {"<b ", "a=\"1", "'2'", "&amp;", "&#xZ", "]]>", "\x01", "\xFF", "\uFFFF"}) {
      EXPECT_FALSE(contains(markup, raw));
    }
  }
}

TEST(UsersText, StaysTextInEveryLabelOfAPlot) {
  const std::string label = std::string(kAwkward) + "'\nprint `echo a` @m \\";
  const Series series{label, Series::Style::kLine, colour::kBlue, {{0, 0}, {1, 1}}};
  const std::string svg = to_svg({label, 1, {{label, {label}, {label}, {}, {series}}}});
  const std::string shown =
      "&lt;b a=\"1\" c=\u20192\u2019>&amp;amp; &#x26;#xZ ]]&#x3E;  \uFFFD\uFFFD\u2019 print `echo "
      "a` @m \\";
  Index labels = 0;
  for (auto at = svg.find(shown); at != std::string::npos; at = svg.find(shown, at + 1)) ++labels;
  EXPECT_EQ(labels, 5);
  for (const char* raw : {"<b ", "&#xZ", "\x01", "\xFF", "\uFFFF"})
    EXPECT_FALSE(contains(svg, raw));
}

TEST(UsersText, IsNeverAFormulaInCsvThoughNumbersStayNumbers) {
  EXPECT_EQ(to_csv({{"=A1", "+A1", "-1+A1", "@A1", "\t=A1", "\r=A1", "a;=A1", "a\n=A1"},
                    {{"-1e-05", "+2", "a=1"}}}),
            "'=A1,'+A1,'-1+A1,'@A1,\"'\t=A1\",\"'\r=A1\",\"a;=A1\",\"a\n=A1\"\n-1e-05,+2,a=1\n");
}

class Output : public Cli {
 protected:
  /// `script` has the command as "$@".
  int run_in(const std::string& script, const Arguments& arguments) {
    const Finished finished = run_program(
        Arguments{"sh", "-c", script, "sh", library_file("../../bin/scissorhands")} + arguments);
    out = finished.out;
    err = finished.err;
    return finished.code;
  }

  /// As if the disk took no file of more than this many blocks of 512 bytes.
  int run_with_room(int blocks, const Arguments& arguments) {
    return run_in("ulimit -f " + std::to_string(blocks) + "; \"$@\"", arguments);
  }

  std::set<std::string> written() const {
    std::set<std::string> names;
    for (const Path& file : fs::directory_iterator(folder)) names.insert(file.filename());
    return names;
  }

  Arguments judge{"judge",
                  source_path("data/golden/traces/correct-keeps-other-tokens.safetensors")};
  Arguments sweep{"eval", "--model",  model,   "--max-tokens", "640", "--context",
                  "32",   "--budget", "20,24", "--out",        folder};
  Arguments bound{"bound", "--only", "E1",       "--k", "3",     "--u", "5",
                  "--n",   "50",     "--trials", "100", "--out", folder};
};

TEST_F(Output, AFileNameStaysTextOnItsWayToJunitCsvAndSvg) {
  const std::string name = "<&#x]]>,\"\xE9";
  const Path trace = scratch.write(name, read_bytes(judge[1]));
  ASSERT_EQ(run({"judge", trace, "--junit", folder + "/junit.xml"}), 0);
  EXPECT_TRUE(contains(read_bytes(folder + "/junit.xml"), "&#60;&#38;#x]]&#62;,&#34;\uFFFD\">"));

  scratch.write("results", read_bytes(source_path("data/formats/results-v1-eval.jsonl")));
  scratch.edit("results", R"("policy": "scissorhands", "kv")", R"("policy": "=<&#x]]>,\"", "kv")");
  ASSERT_EQ(run({"merge", scratch.path() / "results", "--out", folder}), 0);
  EXPECT_TRUE(contains(read_bytes(folder + "/perplexity.csv"), "\n\"'=<&#x]]>,\"\"\","));
  EXPECT_TRUE(contains(read_bytes(folder + "/perplexity.svg"), ">=&lt;&#x26;#x]]&#x3E;,\" f64<"));
}

TEST_F(Output, AFullStandardOutputIsAnError) {
  for (const Arguments& command : {judge,
                                   judge + Arguments{"--json"},
                                   {"--help"},
                                   {"--version"},
                                   {"eval", "--help"},
                                   {"generate", "--model", model, "--prompt", "The"}}) {
    EXPECT_EQ(run_in("\"$@\" >/dev/full", command), 2) << command.back();
    EXPECT_TRUE(contains(err, "standard output cannot be written: No space left"));
  }
}

TEST_F(Output, AReportThatDoesNotFitLeavesTheEarlierOneAndNoDraft) {
  ASSERT_EQ(run(bound + Arguments{"--json"}), 0);
  const std::string page = read_bytes(folder + "/bound.html");
  const auto files = written();
  EXPECT_EQ(
      run_with_room(static_cast<int>(page.size() / 512) - 1, bound + Arguments{"--seed", "1"}), 2);
  EXPECT_TRUE(contains(err, "bound.html: cannot be written: File too large"));
  EXPECT_EQ(read_bytes(folder + "/bound.html"), page);
  EXPECT_EQ(written(), files);
}

TEST_F(Output, APlotThatDoesNotFitIsNotWrittenInPart) {
  run_with_room(16, {"merge", source_path("data/formats/results-v1-eval.jsonl"), "--out", folder});
  EXPECT_TRUE(contains(err, "no room"));
  EXPECT_EQ(written(), std::set<std::string>{"perplexity.csv"});
}

TEST_F(Output, AResultsFileThatRanOutOfRoomIsResumed) {
  const Arguments command = sweep + Arguments{"--results", folder + "/r.jsonl"};
  EXPECT_EQ(run_with_room(1, command), 2);
  EXPECT_EQ(written(), std::set<std::string>{});
  EXPECT_EQ(run_with_room(5, command), 2);
  EXPECT_TRUE(contains(err, "the units before this one are kept"));
  const std::string resumed = run_json(command)["baseline"]["nll"].dump();
  EXPECT_TRUE(contains(err, "resuming"));
  EXPECT_EQ(resumed, run_json(sweep)["baseline"]["nll"].dump());
}

TEST_F(Output, GoesThroughALinkAndKeepsPermissions) {
  const Path file = scratch.write("private", "earlier");
  const Path link = scratch.path() / "link";
  fs::permissions(file, fs::perms::owner_all);
  fs::create_symlink(file, link);
  write_file(link, "later");
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(read_bytes(file), "later");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
}

TEST_F(Output, ToTheFileThatStandardOutputGoesToFollowsWhatWasPrinted) {
  const Path link = scratch.path() / "stdout";
  fs::create_symlink("/proc/self/fd/1", link);
  ASSERT_EQ(run(judge + Arguments{"--junit", link}), 0);
  EXPECT_TRUE(out.starts_with("pass") && out.ends_with("</testsuites>\n")) << out;
}

TEST_F(Output, WithoutGnuplotKeepsItsTablesAndCsvAndSaysHowToGetThePlots) {
  const std::string advice = "Install gnuplot (Debian: gnuplot-nox)";
  for (const auto& [command, stem, page] :
       {std::tuple<Arguments, std::string, std::string>{bound, "e1", "bound.html"},
        {{"analyze", "--model", model, "--max-tokens", "64", "--out", folder},
         "pivots",
         "analysis.html"},
        {sweep, "perplexity", ""}}) {
    write_file(folder + '/' + stem + ".svg", "of an earlier run");
    ASSERT_EQ(run_in("PATH=/nowhere \"$@\"", command), 0) << err;
    EXPECT_TRUE(contains(out + err, advice));
    EXPECT_GT(std::ranges::count(read_bytes(folder + '/' + stem + ".csv"), '\n'), 3);
    EXPECT_FALSE(written().contains(stem + ".svg"));
    if (page.empty()) continue;
    const std::string html = read_bytes(folder + '/' + page);
    EXPECT_TRUE(contains(html, advice));
    EXPECT_TRUE(contains(html, "<td>"));
    EXPECT_FALSE(contains(html, "<img"));
  }
}

}  // namespace
}  // namespace scissorhands
