// One HTTP request, on libcurl. Redirects are the caller's business.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "reference/base/types.hpp"

namespace scissorhands {

struct HttpRequest {
  std::string url;
  std::string bearer_token;  ///< not sent if empty
  Index first_byte = 0;      ///< asks for a range if above zero
  /// Gets the status and each piece of a successful body. Without it the request is a HEAD.
  std::function<void(long status, std::string_view piece)> receive;
};

struct HttpResponse {
  long status = 0;                             ///< 0 if there was no answer
  std::map<std::string, std::string> headers;  ///< by lower-case name
  std::string redirect;                        ///< an absolute URL, or empty
  std::string failure;                         ///< why the transfer broke off, or empty
  bool unreachable = false;                    ///< no connection could be made
  Index retry_after = 0;                       ///< the seconds of a Retry-After header, or 0
};

HttpResponse http(const HttpRequest& request);

/// True if scheme, host and port all agree.
bool same_origin(const std::string& url, const std::string& other);

/// `text` escaped as one segment of a URL's path.
std::string url_segment(const std::string& text);

}  // namespace scissorhands
