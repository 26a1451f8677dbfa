// An HTTP server on the loopback interface that stands in for the hub.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "reference/base/files.hpp"

namespace scissorhands {

inline constexpr const char* kCommit = "0123456789abcdef0123456789abcdef01234567";
/// The Git object id of "{}".
inline constexpr const char* kConfigId = "9e26dfeeb6e641a33dae4961196235bdb965b21b";

/// A whole response. Each of `headers` ends in CRLF, and `length` is the one that is announced.
std::string respond(int status, const std::string& headers, std::size_t length = 0,
                    const std::string& body = "");

class MockServer {
 public:
  /// From a request's head to the whole response.
  using Handler = std::function<std::string(const std::string&)>;

  /// Without a handler the port is taken, but refuses connections.
  explicit MockServer(Handler handler);
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer();

  const std::string& url() const { return url_; }
  /// How many requests so far have had `fragment` in their head.
  long count(std::string_view fragment) const;

 private:
  void serve();

  Handler handler_;
  Descriptor listener_;
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

}  // namespace scissorhands
