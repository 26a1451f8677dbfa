#include "proptests/reference/mock_hub.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "reference/base/errors.hpp"

namespace scissorhands {

std::string respond(int status, const std::string& headers, std::size_t length,
                    const std::string& body) {
  return fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", status,
                     length, headers, body);
}

MockServer::MockServer(Handler handler)
    : handler_(std::move(handler)), listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(listener_.get(), generic, size) != 0 ||
      ::getsockname(listener_.get(), generic, &size) != 0 ||
      (handler_ && ::listen(listener_.get(), 16) != 0)) {
    throw Unavailable("no port for the mock hub: {}", last_system_error());
  }
  url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  thread_ = std::thread([this] { serve(); });
}

MockServer::~MockServer() {
  ::shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

long MockServer::count(std::string_view fragment) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count_if(
      requests_, [&](const std::string& head) { return head.find(fragment) != std::string::npos; });
}

void MockServer::serve() {
  while (const Descriptor client{::accept(listener_.get(), nullptr, nullptr)}) {
    std::string head;
    for (char c = 0; !head.ends_with("\r\n\r\n") && ::read(client.get(), &c, 1) == 1;) head += c;
    const std::lock_guard lock(mutex_);
    requests_.push_back(head);
    const std::string response = handler_(head);
    ::send(client.get(), response.data(), response.size(), MSG_NOSIGNAL);
  }
}

}  // namespace scissorhands
