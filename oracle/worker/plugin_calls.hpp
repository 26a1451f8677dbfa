// What a worker needs to call a plug-in: its structs from messages, and replies from its statuses.
#pragma once

#include <algorithm>
#include <cstring>

#include "oracle/worker/guarded_buffer.hpp"
#include "oracle/worker/structs.hpp"

namespace scissorhands {

/// A struct of any version of the header, with zeros for the fields that it lacks.
template <class Struct>
Struct read_versioned(const Struct* theirs) {
  Struct ours{};
  if (theirs != nullptr) {
    std::memcpy(&ours, theirs, std::min<std::size_t>(theirs->size, sizeof ours));
  }
  return ours;
}

inline std::string text_or(const char* text, const char* fallback) {
  return text != nullptr ? text : fallback;
}

/// Of a list that ends in 0, or of none.
std::string lines_of(const std::int32_t* sizes);

Message reply(const char* status, const std::string& message = "");
Message reply(sh_status status, const sh_error& error);
inline bool is_ok(const Message& message) { return message["status"] == "ok"; }

/// Calls a function of the subject with a place for its message.
template <class Function, class... Arguments>
Message call(Function function, Arguments... arguments) {
  sh_error error{.size = sizeof(sh_error)};
  const sh_status status = function(arguments..., &error);
  return reply(status, error);
}

/// The function may be null.
template <class Function, class Object>
Message call_check_guards(Function function, Object* object) {
  Message outcome = function != nullptr ? call(function, object) : reply("ok");
  if (!is_ok(outcome)) outcome.set("status", "stray write");
  return outcome;
}

/// An sh_cache_config, with the strings that it points to.
class CacheConfig {
 public:
  explicit CacheConfig(const Message& request);
  CacheConfig(const CacheConfig&) = delete;
  CacheConfig& operator=(const CacheConfig&) = delete;

  const sh_cache_config* get() const { return &config_; }

 private:
  std::vector<std::string> options_;
  std::vector<const char*> tuning_;
  sh_cache_config config_{};
};

/// The tensors of one call, by the names that they have in messages. Empty ones are null.
class Buffers {
 public:
  explicit Buffers(const Message& request) : request_(request) {}

  template <class T>
  const T* input(const Key& key) {
    return inputs_.emplace_back(key, GuardedBuffer(request_[key])).second.data<T>();
  }
  template <class T>
  T* output(const Key& key, Index count) {
    return outputs_.emplace_back(key, GuardedBuffer(count * sizeof(T))).second.template data<T>();
  }

  /// The outputs, unless the subject wrote where it should not.
  Message collect() const;

 private:
  const Message& request_;
  std::vector<std::pair<Key, GuardedBuffer>> inputs_, outputs_;
};

/// Gives `feed`, whose tokens and held_stride are set, room for the held tokens and the codes.
void add_cache_outputs(sh_feed& feed, const sh_cache_config& config, std::optional<Index> layer,
                       Buffers& buffers);

}  // namespace scissorhands
