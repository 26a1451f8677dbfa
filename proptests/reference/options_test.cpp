#include "oracle/contract/requests.hpp"
#include "proptests/support/support.hpp"
#include "reference/cache/footprint.hpp"
#include "reference/cache/options.hpp"

namespace scissorhands {
namespace {

CacheRequest request(std::initializer_list<std::pair<const char*, const char*>> settings) {
  CacheRequest made;
  for (const auto& [option, value] : settings) set_option(made, option, value, "--");
  return made;
}

TEST(Budget, AShareRoundsUpExactlyAndCoversWhatIsProtected) {
  EXPECT_EQ(request({}).resolve(2048, 1)[0].budget, 410);
  EXPECT_EQ(request({{"budget", "7%"}, {"recent", "0"}}).resolve(100, 1)[0].budget, 7);
  EXPECT_EQ(request({{"budget", "1.1%"}}).resolve(1000, 1)[0].budget, 11);
  EXPECT_EQ(request({{"sink", "4"}}).resolve(20, 1)[0].budget, 14);
}

TEST(Options, DropDefaultsToHalfTheBudgetWhereThatIsPossible) {
  EXPECT_EQ(request({{"budget", "41"}}).resolve(0, 1)[0].drop, 20);
  EXPECT_EQ(request({{"budget", "12"}}).resolve(0, 1)[0].drop, 3);
  EXPECT_EQ(request({{"budget", "1"}, {"recent", "0"}}).resolve(0, 1)[0].drop, 1);
}

TEST(Options, InvalidOnesAreRefusedByName) {
  for (const char* budget : {"0", "-3", "0%", "101%", "12.5", "many", "nan%"}) {
    EXPECT_TRUE(refuses([&] { request({{"budget", budget}}); }, "--budget")) << budget;
  }
  EXPECT_TRUE(refuses([] { request({{"window", "0"}}); }, "--window"));
  EXPECT_TRUE(refuses([] { request({{"policy", "lru"}}); }, "use one of scissorhands, full"));
  EXPECT_TRUE(refuses([] { request({{"budget", "9"}}).resolve(100, 1); }, "below the 10"));
  EXPECT_TRUE(
      refuses([] { request({{"budget", "20"}, {"drop", "12"}}).resolve(100, 1); }, "at most 11"));
}

TEST(LayerBudget, KeepsTheTotal) {
  using Budgets = std::vector<Index>;
  const Scratch scratch;
  EXPECT_EQ(LayerBudget::parse("ramp").spread(100, 3), (Budgets{50, 100, 150}));
  EXPECT_EQ(LayerBudget::parse("ramp").spread(10, 4), (Budgets{5, 8, 12, 15}));
  EXPECT_EQ(LayerBudget::parse("ramp").spread(10, 1), Budgets{10});
  const LayerBudget file = LayerBudget::parse(scratch.write("weights.json", R"([1, "1", 0.1])"));
  EXPECT_EQ(file.spread(11, 3), (Budgets{16, 16, 1}));
  EXPECT_TRUE(refuses([&] { file.spread(11, 4); }, "3 weights for 4 layers"));
}

TEST(LayerBudget, EachLayerHasItsOwnDropAndItsOwnLimits) {
  CacheRequest ramp = request({{"budget", "100"}});
  ramp.layer_budget = LayerBudget::parse("ramp");
  EXPECT_EQ(ramp.resolve(0, 2)[1].drop, 75);
  ramp.recent = 60;
  EXPECT_TRUE(refuses([&] { ramp.resolve(0, 2); }, "in layer 0"));
}

TEST(Footprint, CountsSlotsScalesPositionsAndCounters) {
  const HeadShape heads{12, 12, 64};
  // m = 205 and w = 400 take two one-byte counters.
  EXPECT_EQ(cache_bytes(request({{"kv", "f16"}}), {.layers = 12, .heads = heads}, 2048),
            144 * 411 * (256 + 4 + 2));
  EXPECT_EQ(cache_bytes(request({{"kv", "int4"}}), {.layers = 12, .heads = heads}, 2048),
            144 * 411 * (72 + 4 + 2));
  EXPECT_EQ(
      cache_bytes(request({{"kv", "f16"}, {"drop", "1"}}), {.layers = 12, .heads = heads}, 2048),
      144 * 411 * (256 + 4 + 50));
  EXPECT_EQ(full_cache_bytes(request({{"kv", "int4"}}), {.layers = 12, .heads = heads}, 2048),
            144 * 2048 * 256);
}

TEST(Storage, Int4TakesGroupsOf64AndGuardsFlatOnes) {
  std::vector<double> row(66, 0.0);
  row[1] = 15;
  row[2] = 2.5;
  row[3] = 3.5;
  row[64] = row[65] = 100;
  ASSERT_TRUE(store(row, KvFormat::kInt4));
  EXPECT_EQ(row[1], 15);
  EXPECT_EQ(row[2], 2);
  EXPECT_EQ(row[3], 4);
  EXPECT_EQ(row[65], 100);
  row[0] = -1e5;
  EXPECT_FALSE(store(row, KvFormat::kInt4));
}

}  // namespace
}  // namespace scissorhands
