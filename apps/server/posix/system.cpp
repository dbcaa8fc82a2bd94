#include "server/system.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

namespace surefoot::server {
namespace {

std::atomic<bool> was_signalled = false;

int descriptor_of(Socket socket) { return static_cast<int>(socket); }

void turn_on(Socket socket, int level, int option) {
  const int yes = 1;
  setsockopt(descriptor_of(socket), level, option, &yes, sizeof yes);
}

ptrdiff_t outcome_of_failure() { return errno == EAGAIN || errno == EINTR ? 0 : -1; }

void handle_stop_signals(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace

void prepare_listener(Socket listener) { turn_on(listener, SOL_SOCKET, SO_REUSEADDR); }

void start_listening(Socket listener) {
  listen(descriptor_of(listener), SOMAXCONN);
  fcntl(descriptor_of(listener), F_SETFL, O_NONBLOCK);
}

std::string socket_failure() { return std::generic_category().message(errno); }

std::optional<Socket> accept_from(Socket listener) {
  const int socket = accept4(descriptor_of(listener), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (socket < 0) {
    // The caller stays in the backlog, so the next wait would return at once.
    if (errno == EMFILE || errno == ENFILE) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return std::nullopt;
  }
  turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
  return socket;
}

ptrdiff_t receive_some(Socket socket, std::span<char> into) {
  const ssize_t count = recv(descriptor_of(socket), into.data(), into.size(), 0);
  return count > 0 ? count : count == 0 ? -1 : outcome_of_failure();
}

ptrdiff_t send_some(Socket socket, std::string_view bytes) {
  const ssize_t count = send(descriptor_of(socket), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  return count >= 0 ? count : outcome_of_failure();
}

void await_socket(Socket socket, Direction direction, std::chrono::milliseconds longest) {
  pollfd watched{descriptor_of(socket), static_cast<int16_t>(direction == Direction::kIn ? POLLIN : POLLOUT), 0};
  poll(&watched, 1, static_cast<int>(longest.count()));
}

std::vector<size_t> await_callers(Socket listener, std::span<const Socket> sockets, std::chrono::milliseconds longest) {
  std::vector<pollfd> watched;
  watched.reserve(sockets.size() + 1);
  for (const Socket socket : sockets) watched.push_back({descriptor_of(socket), POLLRDHUP, 0});
  watched.push_back({descriptor_of(listener), POLLIN, 0});
  poll(watched.data(), watched.size(), static_cast<int>(longest.count()));
  std::vector<size_t> closed;
  for (size_t index = 0; index < sockets.size(); ++index) {
    if (watched[index].revents != 0) closed.push_back(index);
  }
  return closed;
}

void stop_sending(Socket socket) { shutdown(descriptor_of(socket), SHUT_WR); }

void stop_both_ways(Socket socket) { shutdown(descriptor_of(socket), SHUT_RDWR); }

void close_socket(Socket socket) { close(descriptor_of(socket)); }

// It is in memory and in no folder, so that nothing of a recording outlasts even a crash.
ScratchFile::ScratchFile(std::string_view bytes) : descriptor_(memfd_create("upload", MFD_CLOEXEC)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "cannot keep the upload");
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) {
      const int cause = errno;
      close(descriptor_);
      throw std::system_error(cause, std::generic_category(), "cannot keep the upload");
    }
    bytes.remove_prefix(count);
  }
  path_ = "/proc/self/fd/" + std::to_string(descriptor_);
}

ScratchFile::~ScratchFile() { close(descriptor_); }

void catch_stop_signals() {
  handle_stop_signals([](int /*signal*/) {
    was_signalled = true;
    handle_stop_signals(SIG_DFL);
  });
}

bool has_stop_signal() { return was_signalled; }

}  // namespace surefoot::server
