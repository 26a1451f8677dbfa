#include "reference/checkpoint/model_files.hpp"

#include <utility>

#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {

ModelFiles::ModelFiles(std::string name, Finder finder)
    : name_(std::move(name)), finder_(std::move(finder)) {}

ModelFiles ModelFiles::in_folder(const Path& folder) {
  return {folder.string(), [folder](const std::string& file) -> std::optional<Path> {
            Path path = folder / file;
            std::error_code missing;
            if (std::filesystem::exists(path, missing)) return path;
            // A snapshot that was copied out of the hub's cache without its blobs has such links.
            if (std::filesystem::is_symlink(path, missing)) {
              throw InputError("{}: is a link to a file that is not there; restore or remove it",
                               path.string());
            }
            return std::nullopt;
          }};
}

std::optional<Path> ModelFiles::find(const std::string& file) const {
  constexpr std::string_view kForbidden("/\\\0", 3);
  if (file.empty() || file.starts_with('.') ||
      file.find_first_of(kForbidden) != std::string::npos) {
    throw InputError("{}: {} is not the name of a file inside the model's folder", name_,
                     quote(file));
  }
  return finder_(file);
}

Path ModelFiles::require(const std::string& file) const {
  auto path = find(file);
  if (!path) throw InputError("{}: has no {}; name a complete checkpoint", name_, quote(file));
  return *std::move(path);
}

}  // namespace scissorhands
