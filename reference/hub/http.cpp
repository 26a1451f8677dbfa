#include "reference/hub/http.hpp"

#include <curl/curl.h>

#include <exception>
#include <memory>

#include "reference/base/environment.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

constexpr long kConnectSeconds = 15;
constexpr long kStallSeconds = 120;

struct Transfer {
  const HttpRequest* request;
  CURL* handle;
  HttpResponse response;
  std::exception_ptr error;  // exceptions must not cross libcurl
};

std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* state) {
  const std::string_view line(data, size);
  if (const auto colon = line.find(':'); colon != std::string_view::npos) {
    const std::string name = lower_case(line.substr(0, colon));
    static_cast<Transfer*>(state)->response.headers[name] = trim(line.substr(colon + 1));
  }
  return size;
}

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* state) {
  Transfer& transfer = *static_cast<Transfer*>(state);
  long status = 0;
  curl_easy_getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &status);
  try {
    if (status / 100 == 2) transfer.request->receive(status, {data, size});
    return size;
  } catch (...) {
    transfer.error = std::current_exception();
    return 0;
  }
}

std::string adopt(char* text) {
  std::string copy = text == nullptr ? "" : text;
  curl_free(text);
  return copy;
}

std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return url;
  std::string origin;
  for (const CURLUPart part : {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT}) {
    char* text = nullptr;
    curl_url_get(parsed.get(), part, &text, CURLU_DEFAULT_PORT);
    origin += adopt(text) + ' ';
  }
  return origin;
}

void configure(CURL* handle, const HttpRequest& request) {
  curl_easy_setopt(handle, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "scissorhands");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_NOBODY, request.receive ? 0L : 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, kStallSeconds);
  if (const std::string bundle = environment("CURL_CA_BUNDLE"); !bundle.empty()) {
    curl_easy_setopt(handle, CURLOPT_CAINFO, bundle.c_str());
  }
  if (request.first_byte > 0) {
    curl_easy_setopt(handle, CURLOPT_RANGE, fmt::format("{}-", request.first_byte).c_str());
  }
  if (!request.bearer_token.empty()) {
    curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, request.bearer_token.c_str());
  }
}

}  // namespace

HttpResponse http(const HttpRequest& request) {
  const std::unique_ptr<CURL, void (*)(CURL*)> owner(curl_easy_init(), curl_easy_cleanup);
  CURL* handle = owner.get();
  if (handle == nullptr) throw Unavailable("libcurl cannot start");
  Transfer transfer{.request = &request, .handle = handle};
  configure(handle, request);
  curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(handle, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer);

  const CURLcode code = curl_easy_perform(handle);
  if (transfer.error) std::rethrow_exception(transfer.error);
  HttpResponse& response = transfer.response;
  char* redirect = nullptr;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response.status);
  curl_easy_getinfo(handle, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) response.redirect = redirect;
  curl_off_t retry_after = 0;
  curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &retry_after);
  response.retry_after = retry_after;
  if (code != CURLE_OK) response.failure = curl_easy_strerror(code);
  response.unreachable = code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT ||
                         code == CURLE_COULDNT_RESOLVE_PROXY ||
                         (code == CURLE_OPERATION_TIMEDOUT && response.status == 0);
  return response;
}

bool same_origin(const std::string& url, const std::string& other) {
  return origin_of(url) == origin_of(other);
}

std::string url_segment(const std::string& text) {
  return adopt(curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())));
}

}  // namespace scissorhands
