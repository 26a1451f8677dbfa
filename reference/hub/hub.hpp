// Models by Hugging Face name, through the cache that huggingface_hub uses.
#pragma once

#include <chrono>

#include "reference/base/types.hpp"
#include "reference/checkpoint/model_files.hpp"

namespace scissorhands {

struct HubSettings {
  std::string endpoint = "https://huggingface.co";
  std::string token;  ///< goes to the endpoint's origin and nowhere else
  Path cache;
  bool offline = false;
  int attempts = 5;                            ///< in a row without progress
  std::chrono::milliseconds first_pause{500};  ///< doubles with each attempt

  /// From HF_ENDPOINT, HF_TOKEN, HF_HUB_OFFLINE, HF_HUB_CACHE, HF_HOME and XDG_CACHE_HOME.
  static HubSettings from_environment();
};

/// The files of the main branch of `repository`, all from one commit. If the hub cannot be
/// reached, those that are cached.
ModelFiles open_hub_model(const std::string& repository, const HubSettings& settings,
                          const Progress& progress = no_progress);

/// A folder if `name` is one, else a model on the hub.
ModelFiles open_model(const std::string& name, const Progress& progress = no_progress);

}  // namespace scissorhands
