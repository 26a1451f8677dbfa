#include "oracle/worker/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace scissorhands {
namespace {

constexpr std::uint64_t kLargestMessage = std::uint64_t{1} << 32;
constexpr std::size_t kLargestRead = std::size_t{1} << 22;

bool should_wait() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

bool Channel::wait_for(short event, Deadline deadline) const {
  using std::chrono::milliseconds;
  const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
  if (left <= milliseconds(0)) return false;
  pollfd request{.fd = socket_.get(), .events = event};
  ::poll(&request, 1, static_cast<int>(std::min(left, milliseconds(60'000)).count()));
  return true;
}

Channel::Trouble Channel::send(const Message& message, Deadline deadline) const {
  const std::string bytes = message.encode();
  for (std::size_t sent = 0; sent < bytes.size();) {
    const ssize_t count =
        ::send(socket_.get(), &bytes[sent], bytes.size() - sent, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      sent += count;
    } else if (!should_wait()) {
      return Trouble::kClosed;
    } else if (!wait_for(POLLOUT, deadline)) {
      return Trouble::kTimedOut;
    }
  }
  return Trouble::kNone;
}

/// Grows `bytes` only as data arrive, so that a garbled length cannot exhaust the memory.
Channel::Trouble Channel::read(std::string& bytes, std::size_t count, Deadline deadline) const {
  for (std::size_t have = 0; have < count;) {
    bytes.resize(std::min(count, have + kLargestRead));
    const ssize_t got = ::recv(socket_.get(), &bytes[have], bytes.size() - have, MSG_DONTWAIT);
    if (got > 0) {
      have += got;
    } else if (got == 0 || !should_wait()) {
      return Trouble::kClosed;
    } else if (!wait_for(POLLIN, deadline)) {
      return Trouble::kTimedOut;
    }
  }
  return Trouble::kNone;
}

Channel::Trouble Channel::receive(Message& message, Deadline deadline) const {
  std::string length;
  std::string body;
  if (const Trouble trouble = read(length, kLengthBytes, deadline); trouble != Trouble::kNone)
    return trouble;
  if (length_at(length) > kLargestMessage) return Trouble::kGarbled;
  if (const Trouble trouble = read(body, length_at(length), deadline); trouble != Trouble::kNone)
    return trouble;
  auto decoded = Message::decode(body);
  if (!decoded) return Trouble::kGarbled;
  message = *std::move(decoded);
  return Trouble::kNone;
}

}  // namespace scissorhands
