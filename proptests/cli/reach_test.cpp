// How far a verdict of `check` reaches, and how users steer that.
#include "proptests/cli/fixture.hpp"

namespace scissorhands {
namespace {

TEST_F(Cli, APassSaysWhatItReachedAndWhatItLeftOut) {
  const JsonValue json =
      run_json({"check", "--subject", toy_subject("attend-plain"), "--cases", "100"});
  EXPECT_GT(json["largest"]["tokens"].integer(0), 8192);
  EXPECT_GE(json["largest"]["rows"].integer(0), 64);
  EXPECT_GT(json["largest"]["pages"].integer(0), 256);
  EXPECT_EQ(json["largest"]["head_dim"].integer(0), 128);
  EXPECT_TRUE(contains(out, "\"sliding_window: "));
  EXPECT_TRUE(contains(json["summary"].string(), "not exercised   query_lengths, sliding_window"));

  run_json({"check", "--subject", toy_subject("attend"), "--cases", "60"});
  EXPECT_FALSE(contains(out, "\"sliding_window: "));
  EXPECT_TRUE(contains(out, "\"value_dims: "));
}

TEST_F(Cli, SecondsEndARunThatWouldTakeDaysAndSaySo) {
  const JsonValue json = run_json(
      {"check", "--subject", toy_subject("attend"), "--cases", "100000000", "--seconds", "0.2"});
  EXPECT_EQ(json["verdict"].string(), "pass");
  EXPECT_TRUE(json["stopped_early"].boolean_or(false));
  EXPECT_EQ(run({"check", "--seconds", "0"}), 2);
}

TEST_F(Cli, LikeTakesAFolderOrAConfigAndWarnsOfFeaturesThatAreNotDeclared) {
  const Arguments one_case{"check",   "--subject", toy_subject("attend-plain"),
                           "--cases", "1",         "--like"};
  const std::string config =
      scratch.write("config.json",
                    R"({"num_attention_heads": 14, "num_key_value_heads": 2, "head_dim": 64,
          "sliding_window": 128})");
  for (const std::string& like : {config, scratch.path().string()}) {
    Arguments arguments = one_case;
    arguments.push_back(like);
    EXPECT_EQ(run_json(arguments)["largest"]["group"].integer(0), 7);
    EXPECT_TRUE(contains(err, "does not take the model's sliding_window"));
    EXPECT_TRUE(contains(err, "14 query heads on 2 of dimension 64"));
  }
}

TEST_F(Cli, AFailureIsAnnouncedBeforeItIsShrunk) {
  EXPECT_EQ(run({"check", "--subject", toy_subject("window-one-too-many")}), 1);
  EXPECT_TRUE(contains(err, "shrinking it"));
  EXPECT_TRUE(contains(out, "sliding_window=1"));
}

}  // namespace
}  // namespace scissorhands
