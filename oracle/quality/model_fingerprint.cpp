#include "oracle/quality/model_fingerprint.hpp"

#include <functional>

#include "reference/base/parallel.hpp"

namespace scissorhands {
namespace {

/// The bytes of one row. They are gathered in `spare` if they do not lie side by side.
std::string_view bytes_of_row(const StoredMatrix& weight, Index row, std::string& spare) {
  const auto size = static_cast<std::size_t>(byte_size(weight.type));
  if (weight.column_stride == 1) return {weight.at(row, 0), weight.columns * size};
  spare.clear();
  for (Index column = 0; column < weight.columns; ++column)
    spare.append(weight.at(row, column), size);
  return spare;
}

/// Reads the weight in the order in which it is stored. The standard library's hash takes a word
/// at a time, where a Fingerprint takes a byte.
std::string digest_of_weight(const StoredMatrix& weight) {
  const bool by_columns = weight.row_stride == 1 && weight.column_stride != 1;
  const StoredMatrix stored = by_columns ? weight.transposed() : weight;
  std::vector<std::size_t> hashes(stored.rows);
  std::string spare;
  for (Index row = 0; row < stored.rows; ++row)
    hashes[row] = std::hash<std::string_view>()(bytes_of_row(stored, row, spare));
  return Fingerprint()
      .add(name(weight.type))
      .add(by_columns ? "columns" : "rows")
      .add_numbers(std::span<const std::size_t>(hashes))
      .text();
}

void add_three_rows(Fingerprint& fingerprint, const StoredMatrix& weight) {
  for (const Index row : {Index{0}, weight.rows / 2, weight.rows - 1}) {
    for (Index column = 0; column < weight.columns; ++column) {
      fingerprint.add(std::string_view(weight.at(row, column), byte_size(weight.type)));
    }
  }
}

}  // namespace

void add_weights(Fingerprint& fingerprint, Checkpoint model) {
  std::vector<StoredMatrix> weights;
  for_each_weight(model, [&](StoredMatrix& weight, WeightRole /*role*/) {
    add_three_rows(fingerprint, weight);
    weights.push_back(weight);
  });
  std::vector<std::string> digests(weights.size());
  parallel_for(std::ssize(weights), [&](Index i) { digests[i] = digest_of_weight(weights[i]); });
  Fingerprint whole;
  for (const std::string& digest : digests) whole.add(digest);
  fingerprint.set_weights(whole);
}

}  // namespace scissorhands
