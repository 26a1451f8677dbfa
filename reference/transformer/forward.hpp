// The forward pass of every family, up to the head.
#pragma once

#include <span>

#include "reference/checkpoint/checkpoint.hpp"
#include "reference/transformer/attention.hpp"

namespace scissorhands {

/// Throws InputError for a token that is outside the model's vocabulary.
void require_in_vocabulary(const ModelConfig& config, std::span<const Token> tokens);

/// Runs a sequence's next `tokens`, which begin at `first_position`, a layer at a time.
/// Returns what the head reads, [tokens, embedding_width].
Matrix forward(const Checkpoint& model, std::span<const Token> tokens, Index first_position,
               Attention& attention);

/// The same for rows of several sequences, which `attention` must tell apart.
Matrix forward(const Checkpoint& model, std::span<const Token> tokens,
               std::span<const Index> positions, Attention& attention);

}  // namespace scissorhands
