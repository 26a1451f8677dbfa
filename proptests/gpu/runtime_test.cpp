// What no verdict covers: products, graphs, the counting of bytes, and odd logits.
#include <cblas.h>

#include <numeric>

#include "gpu/kernels/elements.cuh"
#include "gpu/kernels/stages.hpp"
#include "gpu/runtime/arena.hpp"
#include "gpu/runtime/gemm.hpp"
#include "gpu/runtime/graph.hpp"
#include "gpu/runtime/meter.hpp"
#include "proptests/support/support.hpp"
#include "reference/base/float_type.hpp"
#include "reference/base/random.hpp"

namespace scissorhands::gpu {
namespace {

TEST(Gemm, IsTheCallThatBlasMakesWithPaddedLeadingDimensions) {
  constexpr int kM = 70, kN = 5, kK = 19, kLda = 23, kLdb = 21, kLdc = 73;
  for (const Format type : {Format::kF32, Format::kF16, Format::kBF16}) {
    Arena memory({.fill = 0, .guard_bytes = 256});
    Random random{1};
    // Small integers, so that every order of summation is exact.
    const auto make = [&](std::vector<float>& values) {
      for (float& value : values) value = static_cast<float>(random.below(31) - 15);
      const std::string bytes = encode_all(std::vector<double>(values.begin(), values.end()),
                                           static_cast<FloatType>(static_cast<int>(type) + 1));
      const DeviceBytes device = memory.allocate<std::uint8_t>("input", {std::ssize(bytes)});
      copy_to_device(device, bytes.data(), bytes.size());
      return device;
    };
    std::vector<float> a(kLda * kM), b(kLdb * kN), c(kLdc * kN);
    const auto result = memory.allocate<float>("c", {kLdc * kN});
    gemm({type, kM, kN, kK, make(a), kLda, make(b), kLdb, result, kLdc});
    cblas_sgemm(CblasColMajor, CblasTrans, CblasNoTrans, kM, kN, kK, 1, a.data(), kLda, b.data(),
                kLdb, 0, c.data(), kLdc);
    EXPECT_EQ(download(result, kLdc * kN), c);
    memory.check_guards();
  }
}

/// The token that each of `rows` sequences takes from its row of `logits`.
std::vector<int> sample(const std::vector<float>& logits, int rows, Draw draw) {
  Arena memory({});
  const SampleStage stage{rows,
                          static_cast<int>(logits.size()) / rows,
                          memory.allocate<float>("logits", {std::ssize(logits)}),
                          memory.allocate<std::int32_t>("rows", {rows + 1}),
                          memory.allocate<Draw>("draws", {rows}),
                          memory.allocate<std::int32_t>("out", {rows})};
  std::vector<std::int32_t> first_rows(rows + 1);
  std::iota(first_rows.begin(), first_rows.end(), 0);
  upload(stage.logits, logits);
  upload(stage.first_rows, first_rows);
  upload(stage.draws, std::vector<Draw>(rows, draw));
  launch_sample(stage);
  return download(stage.out, rows);
}

TEST(Sample, ChoosesNothingFromLogitsThatAreNotFinite) {
  EXPECT_EQ(sample({1, INFINITY, NAN, NAN, -INFINITY, 2}, 3, {0, 1, 0}), (std::vector{-1, -1, 1}));
}

TEST(Sample, DoesNotLookIntoTheNextRow) {
  EXPECT_EQ(sample({1, 2, 9, 3}, 2, {0, 1, 0}), (std::vector{1, 0}));
}

TEST(Sample, TakesLogitsOfZeroAsEqualWhateverTheirSigns) {
  const Draw from_the_first_alone{.temperature = 1, .top_p = 0.25F, .uniform = 0.5F};
  EXPECT_EQ(sample({-0.0F, 0.0F, 0.0F, -0.0F}, 2, from_the_first_alone), (std::vector{0, 0}));
}

struct Addition {
  DevicePtr<int> place;
  int amount;
};

void add(Addition addition) {
  if (thread_index() == 0) store(addition.place, load(addition.place) + addition.amount);
}

TEST(Graph, RunsNothingUntilReplayedAndKeepsTheArgumentsThatItSaw) {
  Arena memory({});
  Addition addition{memory.allocate_zeroed<int>("sum", 1), 3};
  const Graph graph([&] { launch<add>({"add"}, addition); });
  addition.amount = 100;
  EXPECT_EQ(download(addition.place, 1)[0], 0);
  graph.replay();
  graph.replay();
  EXPECT_EQ(download(addition.place, 1)[0], 6);
}

TEST(Graph, RefusesToAllocateOrToWait) {
  Arena memory({});
  const auto place = memory.allocate_zeroed<int>("sum", 1);
  EXPECT_THROW(Graph([&] { memory.allocate<int>("late", {1}); }), DeviceError);
  EXPECT_THROW(Graph([&] { download(place, 1); }), DeviceError);
  EXPECT_THROW(Graph([&] { upload(place, {1}); }), DeviceError);
  EXPECT_EQ(download(place, 1)[0], 0);
}

void touch(DevicePtr<Quad> quads) {
  load(quads + thread_index());
  load(quads + thread_index());  // again: 16 more bytes a lane
  load(quads.as<int>() + 1000);  // all lanes together: 4 bytes a warp
  store(quads.as<std::uint8_t>() + (2048 + thread_index()), std::uint8_t{0});
}

TEST(Meter, CountsRereadsAndSharesALoadOnlyWithinAWarp) {
  Arena memory({.fill = 0});
  const auto quads = memory.allocate<Quad>("quads", {256});
  const std::array watched{MemoryRange{quads.as<std::uint8_t>(), 512}};
  const Traffic traffic =
      measure([&] { launch<touch>({"touch", 3, 1, 64}, quads); }, watched).traffic;
  EXPECT_EQ(traffic.read, 3 * (2 * 64 * 16 + 2 * 4));
  EXPECT_EQ(traffic.written, 3 * 64);
  EXPECT_EQ(traffic.watched_by_width, (std::array<std::int64_t, 5>{0, 0, 0, 0, 3 * 2 * 512}));
}

}  // namespace
}  // namespace scissorhands::gpu
