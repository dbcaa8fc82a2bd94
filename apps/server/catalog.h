// The models that are served, and what is known about them and their devices. Once they have been added, any thread may
// call.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "server/field.h"
#include "server/queue.h"
#include "server/server.h"
#include "server/session_pool.h"

namespace surefoot::server {

class ServedModel {
 public:
  ServedModel(Offer offer, const Settings& settings, EventCallback on_event);

  // Keeps an event and passes it on, unless it has come before: each session tells of what all of them share.
  void note(const Event& event);
  [[nodiscard]] std::deque<Event> events() const;

  const std::string id;
  const Model model;
  const Tokenizer tokenizer;
  const bool transcribes;
  const uint32_t token_count;
  const size_t context_length;
  const std::optional<bool> think;
  const int64_t created;  // When it was loaded, in Unix time.
  Json languages;         // Whisper's: each code's name.
  Queue queue;

 private:
  EventCallback on_event_;
  mutable std::mutex mutex_;
  std::deque<Event> events_;

 public:
  std::optional<SessionPool> sessions;  // A language model's. They go first, since they call `note`.
};

class Catalog {
 public:
  enum class Kind { kLanguage, kSpeech };

  explicit Catalog(ModelOptions devices) : options_(std::move(devices)) {}

  void add(Offer offer, const Settings& settings, EventCallback on_event);

  // The one that a request's `model` names, which may be left out where there is no choice. Throws Failure.
  ServedModel& find(const Field& name, Kind kind);

  // The bodies of /v1/models, /v1/models/ID and /devices.
  [[nodiscard]] Json list() const;
  [[nodiscard]] Json describe(const std::string& id) const;
  Json report_devices();

 private:
  [[nodiscard]] Failure not_found(const std::string& id) const;

  std::list<ServedModel> models_;
  ModelOptions options_;
  std::mutex mutex_;  // Guards the rest.
  Json devices_;
  std::string devices_asked_at_;  // Where the models were then.
};

int64_t unix_time();

}  // namespace surefoot::server
