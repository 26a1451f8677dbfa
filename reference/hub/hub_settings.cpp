#include "reference/hub/hub_settings.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "reference/base/environment.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

bool is_true(std::string_view text) {
  const std::string value = lower_case(text);
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

/// Replaces a leading ~ or ~USER, which no shell does in quotes, a Dockerfile or a .env file.
std::string with_home(const std::string& path) {
  if (!path.starts_with('~')) return path;
  const std::size_t end = std::min(path.find('/'), path.size());
  const std::string user = path.substr(1, end - 1);
  if (user.empty() && !environment("HOME").empty()) return environment("HOME") + path.substr(end);
  const passwd* account = user.empty() ? ::getpwuid(::getuid()) : ::getpwnam(user.c_str());
  return account == nullptr ? path : account->pw_dir + path.substr(end);
}

/// Replaces $NAME and ${NAME}, and leaves them if there is no such variable.
std::string with_variables(std::string path) {
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (std::size_t at = path.find('$'); at != std::string::npos; at = path.find('$', at)) {
    const std::size_t braces = path[at + 1] == '{' ? 1 : 0;
    const std::size_t first = at + 1 + braces;
    std::size_t end = first;
    while (is_in_name(path[end])) ++end;
    const char* value = std::getenv(path.substr(first, end - first).c_str());
    if (value == nullptr || (braces == 1 && path[end] != '}')) {
      ++at;
      continue;
    }
    path.replace(at, end + braces - at, value);
    at += std::string_view(value).size();
  }
  return path;
}

Path path_in(const char* variable, const std::string& fallback) {
  return with_variables(with_home(environment(variable, fallback)));
}

/// `file` is where `hf auth login` leaves it.
std::string find_token(const Path& file) {
  std::string token(trim(environment("HF_TOKEN", environment("HUGGING_FACE_HUB_TOKEN"))));
  if (token.empty() && ::access(file.c_str(), R_OK) == 0) token = trim(read_text(file));
  std::erase_if(token, [](char c) { return c == '\r' || c == '\n'; });
  return token;
}

}  // namespace

HubSettings HubSettings::from_environment() {
  HubSettings settings;
  settings.endpoint = environment("HF_ENDPOINT", settings.endpoint);
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  const Path home = path_in("HF_HOME", environment("XDG_CACHE_HOME", "~/.cache") + "/huggingface");
  settings.cache = path_in("HF_HUB_CACHE", environment("HUGGINGFACE_HUB_CACHE", home / "hub"));
  if (!is_true(environment("HF_HUB_DISABLE_IMPLICIT_TOKEN")))
    settings.token = find_token(path_in("HF_TOKEN_PATH", home / "token"));
  settings.offline = is_true(environment("HF_HUB_OFFLINE", environment("TRANSFORMERS_OFFLINE")));
  return settings;
}

}  // namespace scissorhands
