// Feeds the heads of a layer in step, for policies that decide for several heads at once.
#pragma once

#include <span>

#include "reference/cache/head_cache.hpp"

namespace scissorhands {

/// One sequence's KV heads in a layer, and its rows of the activations.
struct LayerFeed {
  std::span<HeadCache> heads;
  Index first_row = 0;
  Index rows = 0;
};

/// Takes one step for each row of each feed. q and out are [T, Hq·D], and k and v [T, Hkv·D].
void feed_together(std::span<const LayerFeed> feeds, const Matrix& q, const Matrix& k,
                   const Matrix& v, Matrix& out);

}  // namespace scissorhands
