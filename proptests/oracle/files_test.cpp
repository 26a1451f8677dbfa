// Traces and saved cases.
#include "oracle/cases/case_file.hpp"
#include "oracle/cases/check.hpp"
#include "oracle/cases/plan.hpp"
#include "oracle/contract/fields.hpp"
#include "oracle/contract/trace_file.hpp"
#include "oracle/judge/judge_trace.hpp"
#include "proptests/support/support.hpp"
#include "reference/checkpoint/safetensors.hpp"

namespace scissorhands {
namespace {

Path correct_trace() {
  return source_path("data/golden/traces/correct-keeps-other-tokens.safetensors");
}

Path attention_fixture() { return source_path("data/formats/case-v2.safetensors"); }

/// A safetensors file that a test can change.
struct Editable {
  std::map<std::string, NamedTensor> tensors;
  Metadata metadata;

  explicit Editable(const Path& path) {
    const TensorFile file = read_safetensors(path);
    metadata = file.metadata;
    for (const auto& [name, tensor] : file.tensors) {
      const Index bytes =
          element_count(tensor.shape).value_or(0) * dtype_size(tensor.dtype).value_or(0);
      tensors[name] = {name, tensor.dtype, tensor.shape, std::string(tensor.data, bytes)};
    }
  }

  Path save(const Scratch& scratch) const {
    std::vector<NamedTensor> all;
    all.reserve(tensors.size());
    for (const auto& [name, tensor] : tensors) all.push_back(tensor);
    return scratch.write("edited", to_safetensors(all, metadata));
  }
};

Outcome judge_edited(const std::function<void(Editable&)>& edit,
                     const Path& path = correct_trace()) {
  Editable file(path);
  edit(file);
  return judge_trace(read_trace(file.save(Scratch())));
}

TEST(Trace, ACorrectOnePassesThoughItKeepsOtherTokensThanFloat64) {
  const Outcome outcome = judge_trace(read_trace(correct_trace()));
  EXPECT_EQ(outcome.verdict, Verdict::kPass);
  EXPECT_EQ(outcome.tally.steps, 146);
  EXPECT_EQ(outcome.tally.evictions, 5);
  EXPECT_GT(outcome.tally.undetermined, 0);
}

TEST(Trace, AWindowOneTooLongFailsAndPassesWithTheWindowThatItReallyUsed) {
  const Path wrong = source_path("data/golden/traces/wrong-window-one-too-long.safetensors");
  const Failure failure = judge_trace(read_trace(wrong)).failure.value_or(Failure{});
  EXPECT_EQ(failure.kind, Failure::Kind::kEviction);
  EXPECT_EQ(failure.step, 38);
  EXPECT_EQ(failure.head, 0);
  EXPECT_EQ(judge_edited([](Editable& file) { file.metadata["window"] = "25"; }, wrong).verdict,
            Verdict::kPass);
}

TEST(Trace, OneWrongOutputIsFoundAndPlaced) {
  const Outcome outcome = judge_edited(
      [](Editable& file) { file.tensors["out"].bytes[2 * ((99 * 2 + 1) * 16 + 5)] ^= 2; });
  const Failure failure = outcome.failure.value_or(Failure{});
  EXPECT_EQ(failure.step, 100);
  EXPECT_EQ(failure.head, 1);
  EXPECT_EQ(failure.element, 5);
  EXPECT_NE(failure.expected, failure.actual);
}

TEST(Trace, AnEvictionAtTheWrongStepFails) {
  const Outcome outcome = judge_edited([](Editable& file) { file.metadata["budget"] = "47"; });
  EXPECT_TRUE(
      contains(outcome.failure.value_or(Failure{}).message, "no eviction is due until step 48"));
}

TEST(Trace, OutsideTheDomainOrWithoutStepsIsNoPass) {
  EXPECT_EQ(judge_edited([](Editable& file) {
              file.tensors["v"].bytes.replace(64, 2, "\xC0\x7F");
            }).verdict,
            Verdict::kUnsupported);
  const auto empty = [](Editable& file) {
    for (auto& [name, tensor] : file.tensors) {
      tensor.shape[0] = 0;
      tensor.bytes.clear();
    }
  };
  EXPECT_EQ(judge_edited(empty).verdict, Verdict::kUnsupported);
}

TEST(Trace, AMalformedOneIsRefused) {
  const auto refused = [](const std::function<void(Editable&)>& edit, std::string_view fragment) {
    return refuses([&] { judge_edited(edit); }, fragment);
  };
  EXPECT_TRUE(refused([](Editable& file) { file.metadata["version"] = "3"; }, "upgrade"));
  EXPECT_TRUE(refused([](Editable& file) { file.metadata["version"] = "2"; }, "'dropped_at'"));
  EXPECT_TRUE(refused([](Editable& file) { file.metadata.erase("budget"); }, "lack 'budget'"));
  EXPECT_TRUE(refused([](Editable& file) { file.metadata["budget"] = "20%"; }, "whole number"));
  EXPECT_TRUE(refused([](Editable& file) { file.metadata["kv"] = "int4"; }, "no tensor 'k_code'"));
  EXPECT_TRUE(refused([](Editable& file) { file.tensors["v"].dtype = "F16"; }, "save it as BF16"));
  EXPECT_TRUE(
      refused([](Editable& file) { file.tensors["dropped_at"].bytes[3] = 1; }, "dropped_at is"));
}

TEST(Trace, OfAFourBitCacheFromPyTorchPassesAndAWrongCodeFails) {
  const Path fixture = source_path("data/formats/trace-v1-int4.safetensors");
  const Outcome outcome = judge_trace(read_trace(fixture));
  EXPECT_EQ(outcome.verdict, Verdict::kPass);
  EXPECT_GT(outcome.tally.evictions, 0);
  const Outcome wrong =
      judge_edited([](Editable& file) { file.tensors["v_code"].bytes.back() ^= 2; }, fixture);
  EXPECT_EQ(wrong.failure.value_or(Failure{}).kind, Failure::Kind::kQuantisation);
}

TEST(SavedCase, ComesBackWhole) {
  const Scratch scratch;
  const Case original =
      build_case({.setup = {2,
                            {4, 2, 3},
                            FloatType::kBF16,
                            {0.3},
                            {"scissorhands", 5, 3, 1, 2, 1, CountRule::kRate, ThresholdRule::kHeld,
                             KvFormat::kInt4},
                            0x7F,
                            {"a=1", "b=2"}},
                  .seeds = {1, 2},
                  .script = {{.tokens = {9, 0}}, {.reset = 1}, {.tokens = {1, 4}}}});
  const Path path = save_case(original, scratch.path());
  const Case loaded = load_case(path);
  EXPECT_EQ(texts_of(loaded.setup, Field::Scope::kCache),
            texts_of(original.setup, Field::Scope::kCache));
  EXPECT_EQ(loaded.calls.back().feed.v, original.calls.back().feed.v);
  EXPECT_EQ(read_bytes(save_case(loaded, scratch.path() / "again")), read_bytes(path));

  Editable spanning(path);
  spanning.tensors["calls"].bytes[0] = 7;
  EXPECT_TRUE(refuses([&] { load_case(spanning.save(scratch)); }, "spans an eviction"));
  EXPECT_TRUE(refuses([] { load_case(correct_trace()); }, "'scissorhands-trace'"));
}

TEST(SavedCase, OfVersionOneStillTellsItsFaultFromACorrectSubject) {
  const Case saved = load_case(source_path("data/formats/case-v1.safetensors"));
  Subject faulty = Subject::open(toy_subject("window-long"));
  Subject correct = Subject::open("emulated");
  EXPECT_EQ(replay(faulty, saved).verdict, Verdict::kFail);
  EXPECT_EQ(replay(correct, saved).verdict, Verdict::kPass);
}

TEST(SavedCase, OfVersionTwoHasItsRowsAndPassesACorrectSubject) {
  const Case saved = load_case(attention_fixture());
  ASSERT_EQ(saved.attention_calls.size(), 1U);
  EXPECT_EQ(saved.attention_calls[0].lengths, (std::vector<std::int32_t>{1, 2}));
  Subject correct = Subject::open(toy_subject("two-pass"));
  EXPECT_EQ(replay(correct, saved).verdict, Verdict::kPass);
}

TEST(SavedCase, OfVersionTwoIsRefusedIfItsLengthsAndTokensDisagree) {
  const auto refused = [](const std::vector<std::int32_t>& lengths, std::string_view fragment) {
    Editable file(attention_fixture());
    file.tensors["lengths"] = {"lengths", "I32", {std::ssize(lengths) / 2, 2}, bytes_of(lengths)};
    return refuses([&] { load_case(file.save(Scratch())); }, fragment);
  };
  EXPECT_TRUE(refused({-1, 1}, "negative"));
  EXPECT_TRUE(refused({0, 0}, "without a row"));
  EXPECT_TRUE(refused({1, 1000}, "not there"));
  EXPECT_TRUE(refused({1, 0}, "unused"));
  EXPECT_TRUE(refused({}, "no call"));
}

TEST(Trace, ScalesAreFloat32AndComeWithCodes) {
  const Scratch scratch;
  Editable file(source_path("data/formats/trace-v2.safetensors"));
  const auto read = [&] { read_trace(file.save(scratch)); };
  file.tensors["k_scale"].dtype = "I32";
  EXPECT_TRUE(refuses(read, "'k_scale' must be F32"));
  for (const char* name : {"k", "v"}) {
    NamedTensor& tensor = file.tensors[name];
    tensor.dtype = file.tensors["q"].dtype;
    tensor.bytes.resize(tensor.bytes.size() * dtype_size(tensor.dtype).value_or(0));
  }
  EXPECT_TRUE(refuses(read, "does not have an 8-bit type"));
}

TEST(Metadata, AUsersOwnKeysArePassedOver) {
  const auto add_notes = [](Editable& file) {
    file.metadata.insert({{"author", "me"}, {"layer-budget", "see the notes"}});
  };
  const Outcome outcome = judge_edited([&](Editable& file) {
    add_notes(file);
    file.metadata["fill"] = "only a saved case has this field";
  });
  EXPECT_EQ(outcome.verdict, Verdict::kPass);
  for (const Path& fixture : {source_path("data/formats/case-v1.safetensors"),
                              source_path("data/formats/case-v3.safetensors")}) {
    const Scratch scratch;
    Editable file(fixture);
    add_notes(file);
    EXPECT_EQ(read_bytes(save_case(load_case(file.save(scratch)), scratch.path())),
              read_bytes(fixture));
  }
}

}  // namespace
}  // namespace scissorhands
