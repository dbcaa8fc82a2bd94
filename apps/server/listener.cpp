#include "server/listener.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <thread>

namespace surefoot::server {
namespace {

// With as many files again, it stays under the 1,024 descriptors that a process usually may have.
constexpr size_t kMaxConnections = 512;
constexpr std::chrono::milliseconds kLongestWatch(100);

// A connection and its thread. The socket is closed only after that has ended, so that its number is never stale.
class Visit {
 public:
  Visit(Socket socket, std::chrono::milliseconds idle_timeout) : connection(socket, idle_timeout) {}
  ~Visit() {
    if (thread_.joinable()) thread_.join();
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

  void start(Http& http) {
    thread_ = std::thread([this, &http] {
      try {
        http.serve(connection);
      } catch (const std::exception&) {
        connection.client().drop(Client::State::kLeft);  // There was no memory even for an error.
      }
      is_over = true;
      stop_both_ways(connection.socket());
    });
  }

  Connection connection;
  std::atomic<bool> is_over = false;

 private:
  std::thread thread_;
};

class Visits {
 public:
  Visits(Http& http, std::chrono::milliseconds idle_timeout) : http_(http), idle_timeout_(idle_timeout) {}
  ~Visits() {
    for (Visit& visit : visits_) visit.connection.client().drop(Client::State::kDismissed);
  }
  Visits(const Visits&) = delete;
  Visits& operator=(const Visits&) = delete;

  void watch() {
    std::vector<Client*> clients;
    std::vector<Socket> sockets;
    for (Visit& visit : visits_) {
      if (visit.connection.client().state() != Client::State::kPresent) continue;
      clients.push_back(&visit.connection.client());
      sockets.push_back(visit.connection.socket());
    }
    for (const size_t index : await_callers(http_.listener(), sockets, kLongestWatch)) {
      clients[index]->drop(Client::State::kLeft);
    }
    visits_.remove_if([](const Visit& visit) { return visit.is_over.load(); });
  }

  void admit(Socket socket) {
    const bool has_room = visits_.size() < kMaxConnections || evict_idlest();
    Visit& visit = visits_.emplace_back(socket, idle_timeout_);
    std::string refusal = fmt::format("all of the server's {} connections are busy; try again", kMaxConnections);
    try {
      if (has_room) return visit.start(http_);
    } catch (const std::system_error& error) {
      refusal = fmt::format("the server cannot start a thread: {}", error.what());
    }
    Http::refuse(visit.connection, Failure(429, "rate_limit_exceeded", refusal));
    visits_.pop_back();
  }

 private:
  // So that connections which send nothing cannot keep others out.
  bool evict_idlest() {
    const auto since = [](Visit& visit) {
      const bool is_evicted = visit.connection.client().state() == Client::State::kDismissed;
      return is_evicted ? Connection::Clock::time_point::max() : visit.connection.idle_since();
    };
    Visit& idlest = *std::ranges::min_element(visits_, {}, since);
    if (since(idlest) == Connection::Clock::time_point::max()) return false;
    idlest.connection.client().drop(Client::State::kDismissed);
    stop_both_ways(idlest.connection.socket());
    return true;
  }

  Http& http_;
  std::chrono::milliseconds idle_timeout_;
  std::list<Visit> visits_;
};

}  // namespace

void listen_until_stopped(Http& http, std::chrono::milliseconds idle_timeout) {
  Visits visits(http, idle_timeout);
  while (!has_stop_signal()) {
    visits.watch();
    if (const std::optional<Socket> socket = accept_from(http.listener())) visits.admit(*socket);
  }
}

}  // namespace surefoot::server
