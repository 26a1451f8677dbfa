#include <cmath>

#include "proptests/support/support.hpp"
#include "reference/attention/logits.hpp"

namespace scissorhands {
namespace {

// With the query (1, 0) and a scale of ln 2, the keys have the weights 1, 2, 4 and 8.
class FourKeys : public testing::Test {
 protected:
  AttentionSpec spec{std::log(2.0)};
  Matrix rows{{0, 5}, {1, 5}, {2, 5}, {3, 5}};
  std::vector<Index> positions{0, 3, 7, 8};
  Keys keys{rows, positions};
};

TEST_F(FourKeys, HaveAsLogitsTheScaledProductsOfTheKeysUpToTheQuery) {
  using enum ProductOrder;
  for (const ProductOrder order : {kScaleLast, kScaleFirst, kScaleFirstKeyByKey}) {
    const Eigen::ArrayXd logits = logits_of(spec, RowVector{{1, 0}}, 7, keys, order);
    EXPECT_TRUE(logits.head(3).exp().isApprox(Eigen::Array3d(1, 2, 4)));
    EXPECT_EQ(logits[3], -std::numeric_limits<double>::infinity());
  }
}

TEST_F(FourKeys, HaveNoWeightIfMaskedOrHidden) {
  const std::vector<std::vector<Index>> hidden{{}, {1}};
  const Matrix weights = weights_of(spec, Matrix{{1, 0}, {1, 0}}, 7, keys,
                                    [&](Index row) { return std::span(hidden[row]); });
  EXPECT_TRUE(weights.row(0).isApprox(RowVector{{1, 2, 4, 0}} / 7));
  EXPECT_TRUE(weights.row(1).isApprox(RowVector{{1, 0, 4, 8}} / 13));
}

}  // namespace
}  // namespace scissorhands
