#include "oracle/cli/flags/model_flags.hpp"

#include "oracle/host/installation.hpp"
#include "reference/hub/hub.hpp"

namespace scissorhands {

Option model_option() { return {"model", "M", "a checkpoint folder or a Hugging Face name"}; }

ModelFiles open_model(Invocation& call) { return open_model(call.text("model"), call.progress()); }

Path find_config(Invocation& call, const std::string& name) {
  std::error_code missing;
  for (const Path& file : {Path(name), data_file("shapes") / (name + ".json")}) {
    if (std::filesystem::is_regular_file(file, missing)) return file;
  }
  return open_model(name, call.progress()).require("config.json");
}

}  // namespace scissorhands
