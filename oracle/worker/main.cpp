// The program that a subject runs in, so that its crash or hang is a verdict and not the end of
// the oracle.
#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>

#include "oracle/worker/channel.hpp"
#include "oracle/worker/plugin_server.hpp"

// Read only by a worker that is linked with ThreadSanitizer: a race ends it, and so is a verdict.
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_options() {
  return "halt_on_error=1";
}

int main(int argc, char** argv) {
  using namespace scissorhands;
  if (argc != 3) {
    std::fputs("usage: worker LIBRARY VARIANT (scissorhands starts this program itself)\n", stderr);
    return 2;
  }
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // a subject that hangs must not outlive its keeper
  ::fcntl(kWorkerDescriptor, F_SETFD, FD_CLOEXEC);

  const Channel channel{Descriptor(kWorkerDescriptor)};
  PluginServer server;
  Message reply = server.load(argv[1], argv[2]);
  for (Message request;; reply = server.answer(request)) {
    std::fflush(stdout);
    if (channel.send(reply) != Channel::Trouble::kNone ||
        channel.receive(request) != Channel::Trouble::kNone) {
      return 0;
    }
  }
}
