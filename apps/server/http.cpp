// cpp-httplib parses requests and frames responses. It reads through a Connection, and sees no header that would make
// it decompress, compress or match patterns, so the limits hold with every version from Debian 12's 0.11 on.

#include "server/http.h"

#include <fmt/chrono.h>
#include <fmt/core.h>
#include <httplib.h>

#include <atomic>
#include <charconv>
#include <climits>
#include <ctime>

#include "server/words.h"

namespace surefoot::server {
namespace {

// It has the functions that any version asks for, and so cannot say which of them override.
// NOLINTBEGIN(modernize-use-override)
class ConnectionStream final : public httplib::Stream {
 public:
  explicit ConnectionStream(Connection& connection) : connection_(connection) {}

  ssize_t read(char* into, size_t size) { return connection_.read({into, size}); }
  ssize_t write(const char* bytes, size_t size) {
    return connection_.write({bytes, size}) ? static_cast<ssize_t>(size) : -1;
  }
  [[nodiscard]] socket_t socket() const { return static_cast<socket_t>(connection_.socket()); }

  // `read` and `write` do the waiting.
  [[nodiscard]] bool is_readable() const { return true; }
  [[nodiscard]] bool is_writable() const { return true; }
  [[nodiscard]] bool wait_readable() const { return true; }
  [[nodiscard]] bool wait_writable() const { return true; }

  // No route asks for these.
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const {}
  [[nodiscard]] time_t duration() const { return 0; }

 private:
  Connection& connection_;
};
// NOLINTEND(modernize-use-override)

std::string date_now() { return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(std::time(nullptr))); }

// One request and its answer.
class Exchange {
 public:
  Exchange(Connection& connection, std::atomic<ptrdiff_t>& spare_memory)
      : connection_(connection), spare_memory_(spare_memory), request_{.client = connection.client()} {}
  ~Exchange() { spare_memory_ += held_memory_; }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  // Takes the request over, and leaves the library what it needs to find the body's end.
  void take(httplib::Request& parsed) {
    request_.method = parsed.method;
    request_.path = std::exchange(parsed.path, "/");
    is_old_ = parsed.version == "HTTP/1.0";
    for (auto each = parsed.headers.begin(); each != parsed.headers.end();) {
      const std::string& name = request_.headers.emplace(lower_case(each->first), each->second)->first;
      const bool is_kept = name == "content-length" || name == "transfer-encoding";
      each = is_kept ? std::next(each) : parsed.headers.erase(each);
    }
    // A target may be a whole URL, whose host then counts in place of the header's.
    if (std::string_view target = request_.path; lower_case(take_until(target, "://")) == "http") {
      const std::string_view authority = take_until(target, "/");
      if (const auto host = request_.headers.find("host"); host != request_.headers.end()) host->second = authority;
      request_.path = '/' + std::string(target);
    }
  }

  void answer(const Http::Handler& handler, const httplib::ContentReader* reader, httplib::Response& raw) {
    Response response;
    try {
      check_framing();
      request_.read_body = [this, reader](size_t limit) { return read_body(*reader, limit); };
      response = handler(request_);
    } catch (...) {
      response = response_to(request_.client.failure());
    }
    raw.status = response.status;
    for (const auto& [name, value] : response.headers) raw.set_header(name, value);
    if (response.events) {
      stream(std::move(response.events), raw);
    } else if (!response.body.empty()) {
      raw.set_header("Content-Type", response.type);
      raw.body = std::move(response.body);
    }
  }

  // Whether what comes next on the connection is known to be a request, and is wanted.
  [[nodiscard]] bool can_go_on() const { return is_read_ && !is_last_; }

 private:
  void check_framing() {
    is_last_ = is_old_ || lower_case(request_.header("connection")).find("close") != std::string::npos;
    for (const auto& [name, value] : request_.headers) {
      // A proxy might take "Content-Length " for the length.
      if (name.find_first_of(" \t") != std::string::npos)
        throw Failure(400, "invalid_http", "a header's name has a space");
    }
    const std::string coding = lower_case(request_.header("transfer-encoding"));
    const std::string length = request_.header("content-length");
    if (!coding.empty() && (coding != "chunked" || !length.empty())) {
      throw Failure(400, "invalid_http", "a body must have a Content-Length or be chunked, and not both");
    }
    if (length.find_first_not_of("0123456789") != std::string::npos) {
      throw Failure(400, "invalid_http", "the Content-Length is no number");
    }
    is_chunked_ = !coding.empty();
    // Version 0.11 takes a chunk that runs over its length for the last, and would leave the rest as the next request.
    is_last_ = is_last_ || is_chunked_;
    if (std::from_chars(length.data(), length.data() + length.size(), length_).ec == std::errc::result_out_of_range) {
      length_ = SIZE_MAX;
    }
    is_read_ = !is_chunked_ && length_ == 0;
  }

  std::string read_body(const httplib::ContentReader& reader, size_t limit) {
    const auto too_large = [&] {
      return Failure(413, "body_too_large", fmt::format("the body is over {} bytes", limit));
    };
    if (length_ > limit) throw too_large();
    if (const std::string coding = lower_case(request_.header("content-encoding"));
        !coding.empty() && coding != "identity") {
      throw Failure(415, "unsupported_encoding", "the body must not be compressed");
    }
    std::string body;
    if (is_read_) return body;
    if (!is_old_ && lower_case(request_.header("expect")) == "100-continue") {
      connection_.write("HTTP/1.1 100 Continue\r\n\r\n");
    }

    connection_.allow(is_chunked_ ? limit + (limit / 4) + 4096 : length_);  // Chunks have lines between them.
    bool is_too_large = false;
    bool is_crowded = false;
    is_read_ = reader([&](const char* bytes, size_t count) {
      held_memory_ += static_cast<ptrdiff_t>(count);
      is_crowded = (spare_memory_ -= static_cast<ptrdiff_t>(count)) < 0;
      is_too_large = body.size() + count > limit;
      if (is_too_large || is_crowded) return false;
      // A stated length costs its client nothing, and on Windows memory counts before it is touched.
      if (body.capacity() < length_ && body.size() + count >= length_ / 8) body.reserve(length_);
      body.append(bytes, count);
      return true;
    });
    if (is_read_) return body;
    spare_memory_ += std::exchange(held_memory_, 0);
    if (is_too_large || connection_.is_spent()) throw too_large();
    if (is_crowded) throw Failure(429, "rate_limit_exceeded", "too many large requests are under way; try again");
    if (connection_.is_late()) throw Failure(408, "request_timeout", "the request's body did not arrive in time");
    throw Failure(400, "invalid_http", "the body is cut short, or its chunks are malformed");
  }

  void stream(std::function<void(const Writer&)> events, httplib::Response& raw) const {
    auto provide = [&client = request_.client, events = std::move(events)](size_t /*offset*/, httplib::DataSink& sink) {
      try {
        events([&](std::string_view bytes) {
          if (!bytes.empty()) sink.write(bytes.data(), bytes.size());  // To the library, nothing is the end.
          client.require_present();
        });
      } catch (...) {
        const std::string last = event_of(client.failure().json());
        sink.write(last.data(), last.size());
      }
      sink.done();
      return true;
    };
    raw.set_header("X-Accel-Buffering", "no");  // For nginx.
    if (is_old_) {
      raw.set_content_provider("text/event-stream", std::move(provide));
    } else {
      raw.set_chunked_content_provider("text/event-stream", std::move(provide));
    }
  }

  Connection& connection_;
  std::atomic<ptrdiff_t>& spare_memory_;
  ptrdiff_t held_memory_ = 0;
  Request request_;
  size_t length_ = 0;
  bool is_chunked_ = false;
  bool is_old_ = false;  // HTTP/1.0, which has no chunks and no interim answers.
  bool is_read_ = false;
  bool is_last_ = false;
};

// The library's handlers are told nothing of the stream that they serve.
thread_local Exchange* current_exchange = nullptr;

}  // namespace

class Http::Engine : public httplib::Server {
 public:
  Engine(std::chrono::milliseconds idle_timeout, size_t body_memory, Http::Handler handler)
      : handler_(std::move(handler)), spare_memory_(static_cast<ptrdiff_t>(body_memory)) {
    set_payload_max_length(SIZE_MAX);
    set_pre_routing_handler([this](const httplib::Request& parsed, httplib::Response& raw) {
      if (parsed.method == "POST") return HandlerResponse::Unhandled;  // Only a route is given a reader.
      current_exchange->answer(handler_, nullptr, raw);
      return HandlerResponse::Handled;
    });
    Post("/", [this](const httplib::Request&, httplib::Response& raw, const httplib::ContentReader& reader) {
      current_exchange->answer(handler_, &reader, raw);
    });
    set_error_handler(HandlerWithResponse([](const httplib::Request&, httplib::Response& raw) {
      if (!raw.body.empty()) return HandlerResponse::Unhandled;
      const Failure failure(raw.status, "invalid_http", "the request's line or a header is malformed or too long");
      raw.set_content(failure.json(), "application/json");
      return HandlerResponse::Handled;
    }));
    const std::string kept_for = fmt::format("timeout={}", idle_timeout.count() / 1000);
    set_post_routing_handler([kept_for](const httplib::Request&, httplib::Response& raw) {
      for (const char* name : {"Accept-Ranges", "Connection", "Keep-Alive"}) raw.headers.erase(name);
      if (raw.status == 204) raw.headers.erase("Content-Length");
      raw.set_header("Date", date_now());
      if (current_exchange->can_go_on()) {
        raw.set_header("Keep-Alive", kept_for);
      } else {
        raw.set_header("Connection", "close");
      }
    });
  }

  ~Engine() override {
    if (svr_sock_ != INVALID_SOCKET) close_socket(static_cast<Socket>(svr_sock_.exchange(INVALID_SOCKET)));
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  void take_port(const std::string& host, int port) {
    bool is_address = false;
    set_socket_options([&is_address](socket_t socket) {
      is_address = true;
      prepare_listener(static_cast<Socket>(socket));
    });
    port_ = port == 0 ? bind_to_any_port(host) : bind_to_port(host, port) ? port : -1;
    if (port_ < 0) {
      const std::string cause = is_address ? socket_failure() : "there is no such host";
      throw std::runtime_error(fmt::format("cannot listen on port {} of {}: {}", port, host, cause));
    }
    set_socket_options(nullptr);
    start_listening(listener());
  }

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] Socket listener() const { return static_cast<Socket>(svr_sock_.load()); }

  // Whether the connection can take another request.
  bool serve_one(Connection& connection) {
    Exchange exchange(connection, spare_memory_);
    ConnectionStream stream(connection);
    current_exchange = &exchange;
    const bool is_sound = process(*this, stream, [&](httplib::Request& parsed) { exchange.take(parsed); });
    current_exchange = nullptr;
    return is_sound && exchange.can_go_on();
  }

 private:
  template <class Self>
  static bool process(Self& self, httplib::Stream& stream, const std::function<void(httplib::Request&)>& take) {
    bool is_closed = false;
    if constexpr (requires { self.process_request(stream, false, is_closed, take); }) {
      return self.process_request(stream, false, is_closed, take);
    } else {
      return self.process_request(stream, "", 0, "", 0, false, is_closed, take);
    }
  }

  Http::Handler handler_;
  std::atomic<ptrdiff_t> spare_memory_;
  int port_ = 0;
};

std::string Request::header(const std::string& name) const {
  if (headers.count(name) > 1) throw Failure(400, "invalid_http", fmt::format("the header {} comes twice", name));
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

Response response_to(const Failure& failure) {
  Response response{failure.status, failure.json()};
  if (failure.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (failure.status == 429 || failure.status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

Http::Http(const std::string& host, int port, std::chrono::milliseconds idle_timeout, size_t body_memory,
           Handler handler)
    : engine_(std::make_unique<Engine>(idle_timeout, body_memory, std::move(handler))) {
  engine_->take_port(host, port);
}

Http::~Http() = default;

int Http::port() const { return engine_->port(); }

Socket Http::listener() const { return engine_->listener(); }

void Http::serve(Connection& connection) {
  try {
    do {
      if (!connection.await_head()) return;
    } while (engine_->serve_one(connection));
  } catch (const Failure& failure) {
    refuse(connection, failure);
  }
  connection.linger();
}

void Http::refuse(Connection& connection, const Failure& failure) {
  Response response = response_to(failure);
  response.headers.emplace_back("Date", date_now());
  // The phrase after the status is optional.
  std::string head = fmt::format("HTTP/1.1 {} \r\nConnection: close\r\nContent-Type: {}\r\nContent-Length: {}\r\n",
                                 response.status, response.type, response.body.size());
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  connection.write(head + "\r\n" + response.body);
}

}  // namespace surefoot::server
