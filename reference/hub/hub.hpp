// Models by Hugging Face name, through the cache that huggingface_hub uses.
#pragma once

#include "reference/base/types.hpp"
#include "reference/checkpoint/model_files.hpp"
#include "reference/hub/hub_settings.hpp"

namespace scissorhands {

/// The files of the main branch of `repository`, all from one commit. If the hub cannot be
/// reached or refuses, those that are cached. A file counts as absent only if the hub has said so,
/// or else with a warning to `settings.notify`.
ModelFiles open_hub_model(const std::string& repository, const HubSettings& settings,
                          const Progress& progress = no_progress);

/// A folder if `name` is one, else a model on the hub.
ModelFiles open_model(const std::string& name, const Progress& progress = no_progress,
                      const Notify& notify = no_notice);

}  // namespace scissorhands
