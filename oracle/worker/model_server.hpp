// The worker's side of the table "model".
#pragma once

#include <deque>

#include "oracle/worker/plugin_calls.hpp"

namespace scissorhands {

class ModelServer {
 public:
  explicit ModelServer(const sh_model_table& table) : table_(table) {}

  Message answer(const Message& request);

 private:
  Message load(const Message& request);
  Message start(const Message& request);
  Message feed(const Message& request);

  sh_model_table table_;
  sh_model* model_ = nullptr;
  std::deque<CacheConfig> layers_;
  bool judged_ = false;
};

}  // namespace scissorhands
