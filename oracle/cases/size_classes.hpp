// Classes of sizes, fitted to what a subject has declared.
#pragma once

#include "oracle/cases/recipe.hpp"

namespace scissorhands {

using Classes = std::vector<SizeClass>;

/// No class then passes the limit, and one at least is left.
Classes cut(Classes classes, Index limit);
/// Cuts the classes at a declared limit. The limit itself is a class too, unless it lies far
/// beyond them.
Classes up_to(const Classes& classes, Index limit);
/// Each size of a short list is a class. Of a long one, each class keeps the sizes that it spans.
Classes among(const Classes& classes, const std::vector<Index>& declared, bool is_limit);

}  // namespace scissorhands
