// The flag that names a model.
#pragma once

#include "oracle/cli/command.hpp"
#include "reference/checkpoint/model_files.hpp"

namespace scissorhands {

Option model_option();
ModelFiles open_model(Invocation& call);
/// For a config file, a built-in shape, or anything that --model takes.
Path find_config(Invocation& call, const std::string& name);

}  // namespace scissorhands
