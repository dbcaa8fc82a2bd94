// One socket, which bounds what the HTTP parser can be given: no more bytes than were allowed, and none past a
// deadline. It belongs to one thread, except where it says otherwise.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/client.h"
#include "server/failure.h"
#include "server/system.h"

namespace surefoot::server {

class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  Connection(Socket socket, std::chrono::milliseconds idle_timeout) : socket_(socket), idle_timeout_(idle_timeout) {}
  ~Connection() { close_socket(socket_); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Waits for all of a request's line and headers, and lets just those be read. False if no request is coming.
  // Throws Failure for one that is late, too long or no HTTP.
  bool await_head();
  // Lets so many more bytes be read.
  void allow(size_t bytes);

  // At least one byte, or else -1.
  ptrdiff_t read(std::span<char> into);
  [[nodiscard]] bool is_late() const { return is_late_; }
  [[nodiscard]] bool is_spent() const { return allowance_ == 0; }

  // False, and the client is dropped, if it has gone or takes nothing for the idle time.
  bool write(std::string_view bytes);
  // Discards what is still coming, for a short while. To close on unread bytes would reset the connection, and the
  // client might lose the answer.
  void linger();

  // For any thread.
  [[nodiscard]] Socket socket() const { return socket_; }
  Client& client() { return client_; }
  // Since when it has been waiting for a request. The end of time, while it has one.
  [[nodiscard]] Clock::time_point idle_since() const { return idle_since_; }

 private:
  std::optional<size_t> find_head(size_t& line_start);
  bool fill();

  Socket socket_;
  std::chrono::milliseconds idle_timeout_;
  Client client_;
  std::atomic<Clock::time_point> idle_since_ = Clock::now();
  std::string buffer_;
  size_t taken_ = 0;  // Of the buffer.
  size_t allowance_ = 0;
  Clock::time_point deadline_;
  bool is_late_ = false;
  bool has_served_ = false;
};

}  // namespace surefoot::server
