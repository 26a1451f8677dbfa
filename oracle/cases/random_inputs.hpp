// Gaussian rows, each kind bent in one way.
#pragma once

#include "oracle/cases/inputs.hpp"
#include "oracle/contract/profile.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {

/// The tokens of one (sequence, KV head), before their rounding to the subject's type. Each row
/// depends only on the seeds and its position, so a shrunk case keeps the numbers that it has room
/// for. It keeps a reference to the setup.
class RandomInputs {
 public:
  using Row = std::span<double>;

  /// Keys suit the queries of any other inputs that have the same `style`. The profile limits how
  /// large the values get.
  RandomInputs(InputKind kind, const CacheSetup& setup, const Profile& profile, std::uint64_t seed,
               std::uint64_t style);

  /// `row` is [G, D].
  void write_queries(Index position, Row row) const;
  void write_key(Index position, Row row) const;
  void write_value(Index position, Row row) const;

 private:
  enum class Stream : std::uint64_t { kChoice, kQuery, kKey, kValue, kRepeatedKey };
  /// A logit for every query, with noise of about `noise`. Queries are about `query` throughout.
  struct Aim {
    double logit, noise = 1, query = 1;
  };

  Random stream(Index position, Stream name) const;
  /// One of a few choices, the same for every position.
  double styled(std::initializer_list<double> choices) const;
  /// Nothing for a kind that does not dictate the logits.
  std::optional<Aim> aim(Index position) const;
  double smallest_normal() const;

  InputKind kind_;
  const CacheSetup& setup_;
  std::uint64_t seed_, style_;
  double largest_value_;
};

}  // namespace scissorhands
