#include "oracle/quality/paired.hpp"

#include <boost/math/distributions/students_t.hpp>

namespace scissorhands {

Mean mean_of(std::span<const Cluster> clusters) {
  Cluster all;
  for (const Cluster& cluster : clusters) {
    all.total += cluster.total;
    all.count += cluster.count;
  }
  Mean mean{all.total / all.count};
  const auto n = static_cast<double>(clusters.size());
  if (n < 2) return mean;
  double squares = 0;
  for (const Cluster& cluster : clusters) {
    squares += std::pow(cluster.total - mean.value * cluster.count, 2);
  }
  mean.margin = quantile(boost::math::students_t(n - 1), 0.975) * std::sqrt(squares * n / (n - 1)) /
                all.count;
  return mean;
}

}  // namespace scissorhands
