#include "server/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace surefoot::server {
namespace {

constexpr size_t kMaxTranscriptions = 4;  // Each holds a window's keys and values, and they share no pass.
constexpr size_t kMaxEvents = 64;

// A GPU is sure to have room only for the context that it was planned with.
size_t cache_tokens_for(const sf_model_info& info, size_t context_length) {
  return info.gpu_layers == 0 ? 16384 : context_length > 0 ? context_length : 4096;
}

Json entry_of(const ServedModel& served) {
  Json entry = member("id", served.id);
  entry["object"] = "model";
  entry["created"] = served.created;
  entry["owned_by"] = "surefoot";
  return entry;
}

Json placement_of(const ServedModel& served) {
  const sf_model_info& info = served.model.info();
  const Queue::Load load = served.queue.load();
  Json entry = member("id", served.id);
  entry["kind"] = served.transcribes ? "speech" : "language";
  entry["device"] = info.device;
  entry["reason"] = info.reason;
  entry["threads"] = info.threads;
  entry["layers"] = info.layers;
  entry["gpu_layers"] = info.gpu_layers;
  entry["weight_bytes"] = info.weight_bytes;
  entry["context_length"] = served.context_length;
  entry["running"] = load.running;
  entry["queued"] = load.queued;
  Json& events = entry["events"] = Json::array();
  for (const Event& event : served.events()) {
    Json& added = events.emplace_back(member("kind", event.kind));
    added["code"] = event.code;
    added["device"] = event.device;
    added["reason"] = event.reason;
  }
  return entry;
}

}  // namespace

ServedModel::ServedModel(Offer offer, const Settings& settings, EventCallback on_event)
    : id(std::move(offer.id)),
      model(std::move(offer.model)),
      tokenizer(model.tokenizer()),
      transcribes(model.info().transcribes != 0),
      token_count(model.info().logit_count),
      context_length(offer.sessions.context_length > 0 && !transcribes ? offer.sessions.context_length
                                                                       : model.info().context_length),
      think(offer.think),
      created(unix_time()),
      queue(transcribes ? std::min(settings.parallel, kMaxTranscriptions) : settings.parallel, settings.queue),
      on_event_(std::move(on_event)),
      events_(offer.events.begin(), offer.events.end()) {
  if (transcribes) {
    const Json encoder = Json::parse(inspect(offer.path)).at("encoder");
    for (size_t index = 0; index < encoder.at("languages").size(); ++index) {
      languages[encoder.at("languages").at(index).get<std::string>()] = encoder.at("language_names").at(index);
    }
    return;
  }
  offer.sessions.on_event = [this](const Event& event) {
    if (event.code != "context_full") note(event);  // That is about one reply, whose client is told.
  };
  const size_t tokens = settings.cache_tokens.value_or(cache_tokens_for(model.info(), offer.sessions.context_length));
  sessions.emplace(model, std::move(offer.sessions), settings.parallel, tokens);
}

void ServedModel::note(const Event& event) {
  const std::scoped_lock lock(mutex_);
  const auto is_same = [&](const Event& old) {
    return old.kind == event.kind && old.device == event.device && old.reason == event.reason;
  };
  if (std::ranges::any_of(events_, is_same)) return;
  if (events_.size() >= kMaxEvents) events_.pop_front();
  events_.push_back(event);
  on_event_(event);
}

std::deque<Event> ServedModel::events() const {
  const std::scoped_lock lock(mutex_);
  return events_;
}

void Catalog::add(Offer offer, const Settings& settings, EventCallback on_event) {
  models_.emplace_back(std::move(offer), settings, std::move(on_event));
}

ServedModel& Catalog::find(const Field& name, Kind kind) {
  const bool transcribes = kind == Kind::kSpeech;
  if (!name && std::ranges::count(models_, transcribes, &ServedModel::transcribes) == 1) {
    return *std::ranges::find(models_, transcribes, &ServedModel::transcribes);
  }
  const auto found = std::ranges::find(models_, name.text(), &ServedModel::id);
  if (found == models_.end()) throw not_found(name.text());
  if (found->transcribes != transcribes) {
    name.refuse(transcribes ? "is a language model, and cannot transcribe"
                            : "turns speech into text, and cannot write");
  }
  return *found;
}

Json Catalog::list() const {
  Json list = member("object", "list");
  for (const ServedModel& served : models_) list["data"].push_back(entry_of(served));
  return list;
}

Json Catalog::describe(const std::string& id) const {
  const auto found = std::ranges::find(models_, id, &ServedModel::id);
  if (found == models_.end()) throw not_found(id);
  return entry_of(*found);
}

Json Catalog::report_devices() {
  Json report;
  std::string whereabouts;
  for (const ServedModel& served : models_) {
    report["models"].push_back(placement_of(served));
    whereabouts += served.model.info().device;
  }
  // Asking starts the GPUs' drivers, so it is done again only when a model has moved.
  const std::scoped_lock lock(mutex_);
  if (whereabouts != devices_asked_at_) {
    devices_ = Json::parse(plan(std::nullopt, options_)).at("devices");
    devices_asked_at_ = whereabouts;
  }
  report["devices"] = devices_;
  return report;
}

Failure Catalog::not_found(const std::string& id) const {
  std::string ids;
  for (const ServedModel& served : models_) ids += fmt::format("{}'{}'", ids.empty() ? "" : ", ", served.id);
  return {404, "model_not_found", fmt::format("there is no model '{}'; this server has {}", id.substr(0, 200), ids),
          "model"};
}

bool is_speech_model(const std::string& path) { return Json::parse(inspect(path)).at("encoder").is_object(); }

int64_t unix_time() {
  return std::chrono::duration_cast<std::chrono::seconds>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace surefoot::server
