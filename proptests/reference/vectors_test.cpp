// The kernels of each width that this processor can run, against plain arithmetic.
#include <cmath>
#include <limits>

#include "proptests/support/support.hpp"
#include "reference/base/matrix.hpp"
#include "reference/base/parse.hpp"
#include "reference/base/random.hpp"
#include "reference/vectors/product.hpp"

namespace scissorhands {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

class Vectors : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    for (const VectorKernels* runnable : runnable_kernels()) {
      if (runnable->name == GetParam()) kernels = runnable;
    }
    if (kernels == nullptr) GTEST_SKIP() << "this processor lacks " << GetParam();
  }

  const VectorKernels* kernels = nullptr;
  Random random{1};
};

TEST_P(Vectors, MultiplyEveryTypeLayoutAndSizeAndWriteNothingElse) {
  const auto gaussian = [&](Index rows, Index columns) -> Matrix {
    return Matrix::NullaryExpr(rows, columns, [&] { return random.normal(); });
  };
  for (Index trial = 0; trial < 192; ++trial) {
    const auto type = static_cast<FloatType>(trial % 4);
    const Index rows = trial / 4 % 2 == 0 ? 1 : 2 + random.below(20);
    const Index most = trial / 8 % 2 == 0 ? 30 : 500;
    const Index inputs = 1 + random.below(most);
    const Index outputs = 1 + random.below(most);
    const Index layout = trial / 16 % 3;
    const Index output_stride = std::array{inputs + 1, Index{1}, Index{2}}[layout];
    const Index input_stride = std::array{Index{1}, outputs + 1, 2 * outputs}[layout];
    const Matrix stored = gaussian(2 * outputs + 1, inputs + 1);
    const std::string bytes = '!' + encode_all(std::span(stored.data(), stored.size()), type);
    const Matrix w = Matrix::NullaryExpr(outputs, inputs, [&](Index out, Index in) {
      return round_to(stored.data()[out * output_stride + in * input_stride], type);
    });
    const Matrix x = gaussian(rows, inputs + 2);
    Matrix y = Matrix::Constant(rows + 1, outputs + 3, 7);
    Matrix expected = y;
    expected.topLeftCorner(rows, outputs) = x.leftCols(inputs).lazyProduct(w.transpose());
    multiply({rows, inputs, outputs, x.data(), x.cols(), &bytes[1], type, output_stride,
              input_stride, y.data(), y.cols()},
             *kernels);
    ASSERT_LT((y - expected).cwiseAbs().maxCoeff<Eigen::PropagateNaN>(), 1e-11) << trial;
  }
}

TEST_P(Vectors, GiveEqualKeysEqualProducts) {
  const RowVector key = RowVector::NullaryExpr(37, [&] { return random.normal(); });
  const Matrix keys = key.replicate(203, 1);
  for (const Index rows : {1, 11}) {
    const Matrix x = Matrix::NullaryExpr(rows, 37, [&] { return random.normal(); });
    Matrix y(rows, 203);
    multiply({rows, 37, 203, x.data(), 37, reinterpret_cast<const char*>(keys.data()),
              FloatType::kF64, 37, 1, y.data(), 203},
             *kernels);
    EXPECT_EQ(y.rowwise().minCoeff(), y.rowwise().maxCoeff());
  }
}

TEST_P(Vectors, ExponentiateToWithinTwoUnitsInTheLastPlace) {
  std::vector<double> x(100'003);
  for (double& value : x) value = -708 * std::pow(random.uniform(), 4);
  std::vector<double> weights = x;
  const double sum = kernels->exponentiate(weights.data(), std::ssize(x), 0);
  long double total = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const long double exact = std::exp(static_cast<long double>(x[i]));
    ASSERT_LE(std::abs(weights[i] - exact), 2 * ulp(weights[i], FloatType::kF64)) << x[i];
    total += exact;
  }
  EXPECT_NEAR(sum / static_cast<double>(total), 1, 1e-12);
}

TEST_P(Vectors, KeepTheEndsOfTheExponentialExact) {
  std::vector<double> x{3, -kEndless, -706, -1e300, 3};
  EXPECT_EQ(kernels->exponentiate(x.data(), 5, 3), 2);
  EXPECT_EQ(x, (std::vector<double>{1, 0, 0, 0, 1}));
  std::vector<double> damaged{0, std::nan("")};
  EXPECT_TRUE(std::isnan(kernels->exponentiate(damaged.data(), 2, 0)));
}

TEST_P(Vectors, FindTheLargestWhereverItStands) {
  for (Index count = 1; count < 20; ++count) {
    for (Index place = 0; place < count; ++place) {
      std::vector<double> x(count + 1, -5);
      x[place] = -4;
      x.back() = 9;
      ASSERT_EQ(kernels->largest(x.data(), count), -4);
    }
  }
}

TEST_P(Vectors, GateAsTheFormulaDoes) {
  std::vector<double> x{0, 1e300, -1e300, 800, -800};
  for (int i = 0; i < 1000; ++i) x.push_back(4 * random.normal());
  for (const double cubic : {0.0, 0.07}) {
    std::vector<double> gated = x;
    kernels->gate(gated.data(), std::ssize(x), 1.5, cubic);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const long double z = x[i];
      const auto exact = static_cast<double>(z / (1 + std::exp(-1.5 * z - cubic * z * z * z)));
      ASSERT_NEAR(gated[i], exact, 1e-15 * std::abs(x[i])) << x[i];
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Vectors, testing::Values("plain", "avx2", "avx512"),
                         [](const auto& info) { return info.param; });

// The linker would be free to give such a function to code that must run on any processor.
TEST(VectorWidths, DefineNothingOutsideTheirOwnNamespaces) {
  const Finished listing = run_program({"nm", "--defined-only", "--extern-only", "--demangle",
                                        "--print-file-name", SCISSORHANDS_VECTORS_LIBRARY});
  Index symbols = 0;
  for (const std::string& line : split(listing.out, "\n")) {
    if (line.find(":kernels.cpp.o:") == std::string::npos) continue;
    ++symbols;
    EXPECT_TRUE(contains(line, "scissorhands::plain::") || contains(line, "scissorhands::avx2::") ||
                contains(line, "scissorhands::avx512::"))
        << line;
  }
  EXPECT_GE(symbols, std::ssize(runnable_kernels()));
}

}  // namespace
}  // namespace scissorhands
