// A kernel that only attends, put together from Parts.
#pragma once

#include "proptests/mutants/attend/parts.hpp"

namespace scissorhands::toy::attend {

void run_kernel(const sh_attend& step, const Parts& parts);

}  // namespace scissorhands::toy::attend
