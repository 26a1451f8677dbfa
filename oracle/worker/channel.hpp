// Messages over a socket.
#pragma once

#include <chrono>

#include "oracle/worker/message.hpp"
#include "reference/base/files.hpp"

namespace scissorhands {

/// The worker finds its end of the socket here.
inline constexpr int kWorkerDescriptor = 3;

/// One end of a stream socket.
class Channel {
 public:
  using Deadline = std::chrono::steady_clock::time_point;
  enum class Trouble { kNone, kClosed, kTimedOut, kGarbled };

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  Trouble send(const Message& message, Deadline deadline = Deadline::max()) const;
  Trouble receive(Message& message, Deadline deadline = Deadline::max()) const;

 private:
  bool wait_for(short event, Deadline deadline) const;
  Trouble read(std::string& bytes, std::size_t count, Deadline deadline) const;

  Descriptor socket_;
};

}  // namespace scissorhands
