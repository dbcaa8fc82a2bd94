#include "base/process.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <memory>

namespace surefoot {

uint64_t process_id() { return static_cast<uint64_t>(getpid()); }

void start_without_signals(const std::function<void()>& start) {
  sigset_t blocked;
  sigfillset(&blocked);
  // A fault belongs to the thread that causes it, and must reach the host's crash reporter.
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) sigdelset(&blocked, fault);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const auto restore = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<const sigset_t, decltype(restore)> restorer(&before);
  start();  // A new thread inherits the mask.
}

}  // namespace surefoot
