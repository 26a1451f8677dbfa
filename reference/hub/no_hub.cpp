// Stands in for hub.cpp in the device kit, which does without libcurl.
#include "reference/base/errors.hpp"
#include "reference/hub/hub.hpp"

namespace scissorhands {

ModelFiles open_model(const std::string& name, const Progress& /*progress*/,
                      const Notify& /*notify*/) {
  std::error_code missing;
  if (std::filesystem::is_directory(name, missing)) return ModelFiles::in_folder(name);
  throw InputError("--model {}: is not a folder, and the device kit downloads nothing", name);
}

}  // namespace scissorhands
