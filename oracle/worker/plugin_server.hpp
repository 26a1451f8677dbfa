// The worker's side of the protocol: turns messages into calls of a plug-in.
#pragma once

#include "oracle/worker/model_server.hpp"

namespace scissorhands {

class PluginServer {
 public:
  /// Loads the library, and returns the greeting: what the subject is, or why there is none.
  Message load(const std::string& path, const std::string& variant);
  Message answer(const Message& request);

 private:
  /// For a subject without `create`, which has one of these tables. False if it has none.
  bool find_table_of_calls();
  Message greeting() const;
  Message create(const Message& request);
  Message feed(const Message& request);
  Message reset(const Message& request);
  Message destroy();
  Message check_guards();
  Message bench(const Message& request) const;

  sh_subject subject_{};
  std::optional<ModelServer> model_;
  sh_attend_table attend_{};
  sh_compress_table compress_{};
  sh_select_table select_{};
  sh_bench_table bench_{};
  std::optional<CacheConfig> config_;
  sh_cache* cache_ = nullptr;
};

}  // namespace scissorhands
