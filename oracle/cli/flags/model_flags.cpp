#include "oracle/cli/flags/model_flags.hpp"

#include "oracle/host/installation.hpp"
#include "reference/hub/hub.hpp"

namespace scissorhands {
namespace {

ModelFiles open_named_model(Invocation& call, const std::string& name) {
  return open_model(name, call.progress(), [&call](std::string_view line) { call.note(line); });
}

}  // namespace

Option model_option() { return {"model", "M", "a checkpoint folder or a Hugging Face name"}; }

ModelFiles open_model(Invocation& call) { return open_named_model(call, call.text("model")); }

Path find_config(Invocation& call, const std::string& name) {
  std::error_code missing;
  for (const Path& file : {Path(name), data_file("shapes") / (name + ".json")}) {
    if (std::filesystem::is_regular_file(file, missing)) return file;
  }
  return open_named_model(call, name).require("config.json");
}

}  // namespace scissorhands
