// Where the hub and its cache are, and how to deal with them.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <thread>

#include "reference/base/files.hpp"

namespace scissorhands {

/// Given a line that the user should see. Libraries never print.
using Notify = std::function<void(std::string_view line)>;
inline void no_notice(std::string_view /*line*/) {}

struct HubSettings {
  std::string endpoint = "https://huggingface.co";
  std::string token;  ///< goes to the endpoint's origin and nowhere else
  Path cache;
  bool offline = false;
  int attempts = 5;                            ///< in a row without progress
  std::chrono::milliseconds first_pause{500};  ///< doubles with each attempt
  std::function<void(std::chrono::milliseconds)> sleep = [](std::chrono::milliseconds time) {
    std::this_thread::sleep_for(time);
  };
  Notify notify = no_notice;

  /// From the variables that huggingface_hub reads. docs/downloads.md lists them.
  static HubSettings from_environment();
};

}  // namespace scissorhands
