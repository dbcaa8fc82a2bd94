// HTTP/1.1, through cpp-httplib, which no other file sees.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/client.h"
#include "server/connection.h"

namespace surefoot::server {

struct Request {
  std::string method;
  std::string path;                                 // Decoded, and without a query.
  std::multimap<std::string, std::string> headers;  // By names in lower case.
  Client& client;
  // Nothing of the body is read before this is called. Throws Failure, at once if the stated length is over the limit.
  std::function<std::string(size_t limit)> read_body;

  // Empty if it is absent. Throws Failure if it comes twice.
  [[nodiscard]] std::string header(const std::string& name) const;
};

// Sends the bytes at once. Throws Failure if the client has gone.
using Writer = std::function<void(std::string_view)>;

struct Response {
  int status = 200;
  std::string body{};
  std::string type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers{};
  // In place of `body`. It runs after the headers have gone, and a Failure that it throws is sent as a last event.
  std::function<void(const Writer&)> events{};
};

Response response_to(const Failure& failure);

// One server-sent event.
inline std::string event_of(std::string_view data) { return "data: " + std::string(data) + "\n\n"; }

class Http {
 public:
  // It is called from each connection's thread, and may throw.
  using Handler = std::function<Response(const Request&)>;

  // Binds the port. `body_memory` is the most bytes for the bodies of all requests under way.
  Http(const std::string& host, int port, std::chrono::milliseconds idle_timeout, size_t body_memory, Handler handler);
  ~Http();

  [[nodiscard]] int port() const;
  [[nodiscard]] Socket listener() const;

  // Answers its requests until it ends.
  void serve(Connection& connection);
  // The last answer of a connection whose request is not read.
  static void refuse(Connection& connection, const Failure& failure);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace surefoot::server
