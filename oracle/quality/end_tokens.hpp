// The tokens that end a model's reply.
#pragma once

#include "reference/checkpoint/config.hpp"
#include "reference/checkpoint/model_files.hpp"

namespace scissorhands {

/// Those of generation_config.json, or else the config's.
inline std::vector<Token> end_tokens_of(const ModelFiles& files, const ModelConfig& config) {
  const auto path = files.find("generation_config.json");
  const std::vector<Token> preferred = path ? read_end_tokens(*path) : std::vector<Token>{};
  return preferred.empty() ? config.end_tokens : preferred;
}

}  // namespace scissorhands
