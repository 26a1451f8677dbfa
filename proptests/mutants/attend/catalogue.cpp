#include "proptests/mutants/attend/catalogue.hpp"

namespace scissorhands::toy::attend {

const Faults& faults() {
  static const Faults all = joined({feature_faults(), size_faults(), arithmetic_faults()});
  return all;
}

const CorrectVariant& base_of(const Fault& fault) {
  return *find_named(correct_variants(), fault.base);
}

}  // namespace scissorhands::toy::attend
