#include "server/server.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <mutex>

#include "server/access.h"
#include "server/catalog.h"
#include "server/http.h"
#include "server/listener.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

struct Work {
  std::string_view path;
  Response (*answer)(Catalog&, const Request&, std::string body);
  uint64_t Settings::* limit;
};

constexpr std::array kWork{
    Work{"/v1/chat/completions", answer_chat, &Settings::max_body},
    Work{"/v1/completions", answer_completion, &Settings::max_body},
    Work{"/v1/audio/transcriptions", answer_transcription, &Settings::max_upload},
    Work{"/v1/audio/translations", answer_translation, &Settings::max_upload},
};
constexpr std::string_view kModelPath = "/v1/models/";
constexpr uint64_t kLeastBodyMemory = uint64_t{512} << 20;

Response wrong_method(const Request& request, const char* allowed) {
  Response response = response_to(
      {405, "method_not_allowed", fmt::format("{} takes {}, not {}", request.path, allowed, request.method)});
  response.headers.emplace_back("Allow", allowed);
  return response;
}

// What a browser asks before it lets an allowed page of another site send its request.
Response preflight(const Request& request) {
  Response response{.status = 204};
  response.headers = {{"Access-Control-Allow-Methods", "GET, POST"},
                      {"Access-Control-Allow-Headers", request.header("access-control-request-headers")},
                      {"Access-Control-Allow-Private-Network", "true"},
                      {"Access-Control-Max-Age", "600"}};
  return response;
}

}  // namespace

class Server::State {
 public:
  State(Settings given, ModelOptions devices, Log log)
      : settings(std::move(given)),
        idle_timeout(static_cast<int64_t>(settings.idle_seconds * 1000)),
        http(settings.host, settings.port, idle_timeout,
             std::max({kLeastBodyMemory, 2 * settings.max_upload, 2 * settings.max_body}),
             [this](const Request& request) { return answer(request); }),
        log_(std::move(log)),
        catalog_(std::move(devices)) {}

  void add(Offer offer) {
    catalog_.add(std::move(offer), settings, [this](const Event& event) {
      const std::scoped_lock lock(log_mutex_);
      log_.on_event(event);
    });
  }

  const Settings settings;
  const std::chrono::milliseconds idle_timeout;
  Http http;

 private:
  Response answer(const Request& request) {
    const auto start = std::chrono::steady_clock::now();
    Response response;
    std::string origin;
    try {
      origin = check_site(request, settings);
      response = request.method == "OPTIONS" && !origin.empty() ? preflight(request) : route(request);
    } catch (...) {
      response = response_to(request.client.failure());
    }
    response.headers.emplace_back("Cache-Control", "no-store");
    response.headers.emplace_back("X-Content-Type-Options", "nosniff");
    if (!origin.empty()) {
      response.headers.emplace_back("Access-Control-Allow-Origin", origin);
      response.headers.emplace_back("Access-Control-Expose-Headers", "Retry-After, Surefoot-Warning");
      response.headers.emplace_back("Vary", "Origin");
    }
    if (log_.on_request) {
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      std::string path = request.path.substr(0, 200);
      std::ranges::replace(path, '\n', ' ');
      const std::scoped_lock lock(log_mutex_);
      log_.on_request(fmt::format("{} {}: {} after {:.3f} s", request.method, path, response.status, taken.count()));
    }
    return response;
  }

  Response route(const Request& request) {
    const std::string& path = request.path;
    const bool reads = request.method == "GET" || request.method == "HEAD";
    // These tell nothing about the models, and the page has to load before it can ask for the key.
    if (std::optional<Response> open = path == "/health" ? Response{.body = R"({"status":"ok"})"} : page_file(path)) {
      return reads ? std::move(*open) : wrong_method(request, "GET, HEAD");
    }
    check_key(request, settings);
    if (const auto work = std::ranges::find(kWork, path, &Work::path); work != kWork.end()) {
      if (request.method != "POST") return wrong_method(request, "POST");
      return work->answer(catalog_, request, request.read_body(settings.*work->limit));
    }
    if (path != "/devices" && path != "/v1/models" && !path.starts_with(kModelPath)) {
      throw Failure(404, "unknown_url", fmt::format("there is no route {} {}", request.method, path));
    }
    if (!reads) return wrong_method(request, "GET, HEAD");
    if (path == "/devices") return {.body = text_of(catalog_.report_devices())};
    return {.body =
                text_of(path == "/v1/models" ? catalog_.list() : catalog_.describe(path.substr(kModelPath.size())))};
  }

  Log log_;
  std::mutex log_mutex_;
  Catalog catalog_;
};

Server::Server(Settings settings, ModelOptions devices, Log log)
    : state_(std::make_unique<State>(std::move(settings), std::move(devices), std::move(log))) {}

Server::~Server() = default;

void Server::add(Offer offer) { state_->add(std::move(offer)); }

std::string Server::url() const {
  // "Every address" is one to listen on, and Windows does not connect to it.
  const std::string& given = state_->settings.host;
  const std::string host = given == "0.0.0.0" ? "127.0.0.1" : given == "::" ? "::1" : given;
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return fmt::format("http://{}:{}", is_ipv6 ? '[' + host + ']' : host, state_->http.port());
}

bool Server::is_local() const { return is_loopback(state_->settings.host); }

void Server::run(const std::function<void()>& on_ready) {
  catch_stop_signals();
  on_ready();
  listen_until_stopped(state_->http, state_->idle_timeout);
}

}  // namespace surefoot::server
