// Results of one set of weights are never mixed with those of another.
#include "oracle/quality/model_fingerprint.hpp"
#include "proptests/cli/fixture.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

std::string digest_of(const StoredMatrix& weight) {
  Fingerprint fingerprint;
  add_weights(fingerprint, {.head = weight});
  return fingerprint.weights();
}

TEST(WeightsDigest, FollowsEveryByteInEveryLayoutAndTheType) {
  constexpr Index kSide = 6;
  std::string bytes(4 * kSide * kSide, 'a');
  const StoredMatrix rows{bytes.data(), FloatType::kF16, kSide, kSide, kSide, 1};
  const StoredMatrix spaced{bytes.data(), FloatType::kF16, kSide, kSide, 2 * kSide, 2};
  for (const StoredMatrix& weight : {rows, rows.transposed(), rows.middle_columns(1, 3), spaced}) {
    std::set<std::string> digests{digest_of(weight)};
    for (Index element = 0; element < weight.rows * weight.columns; ++element) {
      for (const Index byte : {0, 1}) {
        const char* at = weight.at(element / weight.columns, element % weight.columns) + byte;
        bytes[at - bytes.data()] = 'b';
        digests.insert(digest_of(weight));
        bytes[at - bytes.data()] = 'a';
      }
    }
    EXPECT_EQ(std::ssize(digests), 1 + 2 * weight.rows * weight.columns);
  }
  StoredMatrix other_type = rows;
  other_type.type = FloatType::kBF16;
  EXPECT_NE(digest_of(other_type), digest_of(rows));
  EXPECT_NE(digest_of(rows.transposed()), digest_of(rows));
}

class EditedWeights : public Cli {
 protected:
  void SetUp() override { copy.copy(model); }

  /// Changes one bit in the second row of a matrix, which no sample of three rows has.
  void edit() const {
    const Path file = copy.path() / "model.safetensors";
    std::string bytes = read_bytes(file);
    const StoredMatrix weight = original.layers.back().down.weight;
    const auto row = bytes.find({weight.at(1, 0), 32});
    ASSERT_NE(row, std::string::npos);
    bytes[row] ^= 1;
    write_file(file, bytes);
  }

  Checkpoint original = load_checkpoint(ModelFiles::in_folder(model));
  Scratch copy;
  std::string results = folder + "/r.jsonl";
  // These are the settings of data/formats/results-v1-eval.jsonl.
  Arguments eval{"eval", "--model",  copy.path(), "--max-tokens", "192", "--context",
                 "64",   "--budget", "50%,25%",   "--out",        folder};
  Arguments kept = eval + Arguments{"--results", results};
};

TEST_F(EditedWeights, ANamedFileIsRefusedAndLeftAsItIs) {
  ASSERT_EQ(run(kept), 0) << err;
  ASSERT_EQ(run(kept), 0);
  EXPECT_FALSE(contains(err, "warning"));
  const std::string before = read_bytes(results);
  edit();
  EXPECT_EQ(run(kept), 2);
  EXPECT_TRUE(contains(err, "other weights"));
  EXPECT_EQ(read_bytes(results), before);
}

TEST_F(EditedWeights, ShardsStartAfreshAndDoNotMergeWithTheOldOnes) {
  const auto shard = [&](const char* which) {
    return run_json(eval + Arguments{"--shard", which})["results"].string();
  };
  const std::string before = shard("0/2");
  edit();
  const std::string after = shard("0/2");
  EXPECT_FALSE(contains(err, "resuming"));
  const std::string second = shard("1/2");
  EXPECT_EQ(run({"merge", after, second, "--out", folder}), 0) << err;
  EXPECT_EQ(run({"merge", before, second, "--out", folder}), 2);
  EXPECT_TRUE(contains(err, "other weights"));
}

TEST_F(EditedWeights, AFileWithoutADigestResumesWithAWarningAndGainsOne) {
  const std::string released = read_bytes(source_path("data/formats/results-v1-eval.jsonl"));
  const std::string unfinished = released.substr(0, released.rfind('\n', released.size() - 2) + 1);
  write_file(results, unfinished);
  ASSERT_EQ(run(kept), 0) << err;
  EXPECT_TRUE(contains(err, "has 2 finished units"));
  EXPECT_TRUE(contains(err, "only a sample of the weights"));
  EXPECT_TRUE(read_bytes(results).starts_with(unfinished));
  EXPECT_EQ(run({"merge", results, "--out", folder}), 0);
  EXPECT_TRUE(contains(err, "only a sample of the weights"));
  edit();
  EXPECT_EQ(run(kept), 2);
  EXPECT_TRUE(contains(err, "other weights"));
}

TEST_F(EditedWeights, AFileWithoutADigestIsStillFoundUnderOut) {
  const std::string released = read_bytes(source_path("data/formats/results-v1-eval.jsonl"));
  const JsonValue first_line = JsonValue::parse(split(released, "\n").front(), "the sample");
  write_file(folder + "/eval-" + first_line["fingerprint"].string() + ".jsonl", released);
  EXPECT_EQ(run(eval), 0);
  EXPECT_TRUE(contains(err, "has 3 finished units"));
}

}  // namespace
}  // namespace scissorhands
