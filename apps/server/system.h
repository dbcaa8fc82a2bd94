// What the server asks of the operating system. Only the constructors throw.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot::server {

using Socket = std::intptr_t;

// Before it is bound. A port that another program listens on is then refused, and one that has just been left is not.
void prepare_listener(Socket listener);
// After it is bound.
void start_listening(Socket listener);
// Why the last call on a socket failed.
std::string socket_failure();

// One that never blocks, holds nothing back to fill a packet, and is no child process's.
std::optional<Socket> accept_from(Socket listener);

// These give the bytes moved, 0 if the socket is not ready, or -1 if the connection has ended.
ptrdiff_t receive_some(Socket socket, std::span<char> into);
ptrdiff_t send_some(Socket socket, std::string_view bytes);

enum class Direction { kIn, kOut };

// Returns when the socket is ready or has ended, or after `longest`.
void await_socket(Socket socket, Direction direction, std::chrono::milliseconds longest);
// Waits for a new connection or for a peer to close one of `sockets`, and gives the indices of those that are closed.
std::vector<size_t> await_callers(Socket listener, std::span<const Socket> sockets, std::chrono::milliseconds longest);

void stop_sending(Socket socket);
void stop_both_ways(Socket socket);
void close_socket(Socket socket);

// Bytes under a path of the system's choosing, which other users cannot read, for as long as this lives.
class ScratchFile {
 public:
  explicit ScratchFile(std::string_view bytes);
  ~ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  [[maybe_unused]] int descriptor_ = -1;
};

// From here on the first SIGTERM or Ctrl-C is only noted. A second ends the process.
void catch_stop_signals();
bool has_stop_signal();

}  // namespace surefoot::server
