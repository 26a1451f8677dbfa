#include "proptests/mutants/attend/catalogue.hpp"

namespace scissorhands::toy::attend {

const Faults& faults() {
  static const Faults all = joined({feature_faults(), size_faults(), arithmetic_faults()});
  return all;
}

}  // namespace scissorhands::toy::attend
