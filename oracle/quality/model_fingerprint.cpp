#include "oracle/quality/model_fingerprint.hpp"

namespace scissorhands {

void add_weights(Fingerprint& fingerprint, Checkpoint model) {
  for_each_weight(model, [&](StoredMatrix& weight, WeightRole /*role*/) {
    for (const Index row : {Index{0}, weight.rows / 2, weight.rows - 1}) {
      for (Index column = 0; column < weight.columns; ++column) {
        fingerprint.add(std::string_view(weight.at(row, column), byte_size(weight.type)));
      }
    }
  });
}

}  // namespace scissorhands
