// What `check --like` takes from a model: the shape and the features of its attention.
#pragma once

#include "oracle/cases/recipe.hpp"
#include "reference/base/files.hpp"

namespace scissorhands {

struct ModelShape {
  struct Heads {
    HeadShape shape;
    Index value_dim = 0;
  };

  std::vector<Heads> heads;  ///< two for latent attention, which engines run in either form
  Index sliding_window = 0;
  double softcap = 0;
  bool has_sinks = false;
  bool has_alibi = false;
  std::optional<double> query_scalar;  ///< stands in for the head dimension in the scale

  /// The factor on q·k, if it is not the usual one.
  std::optional<double> own_scale() const;
  /// So that users can see whether the config was read as they meant.
  std::string describe() const;
  /// The keywords of the features that the model has and the subject does not take.
  std::vector<std::string> features_beyond(const Support& support) const;
  /// Gives the factors this model's heads and features, and no others. Throws Unsupported if the
  /// subject does not take its heads.
  void impose(Factors& factors, const Support& support) const;
};

/// Reads a Hugging Face config.json of any family. Throws InputError if it lacks a size.
ModelShape read_model_shape(const Path& config_file);

}  // namespace scissorhands
