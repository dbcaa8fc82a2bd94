// `surefoot serve`: models behind OpenAI's HTTP API. docs/server.md describes it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <surefoot/surefoot.hpp>
#include <vector>

#include "server/settings.h"

namespace surefoot::server {

// Whether those files are Whisper's, without loading them.
bool is_speech_model(const std::string& path);

struct Offer {
  std::string id;  // What requests call it.
  std::string path;
  Model model;
  std::vector<Event> events;  // Of its loading.
  SessionOptions sessions;
  std::optional<bool> think;  // For requests that do not say.
};

// The server makes one call at a time, from any of its threads.
struct Log {
  EventCallback on_event;
  std::function<void(std::string_view)> on_request;  // A line with no content of it. May be null.
};

class Server {
 public:
  // Takes the port at once, so that a clash shows before any model loads. `devices` are the models' options.
  Server(Settings settings, ModelOptions devices, Log log);
  ~Server();

  void add(Offer offer);

  // Such as "http://127.0.0.1:8080".
  [[nodiscard]] std::string url() const;
  [[nodiscard]] bool is_local() const;

  // Calls `on_ready`, and serves until SIGTERM or Ctrl-C.
  void run(const std::function<void()>& on_ready);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace surefoot::server
