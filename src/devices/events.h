// Decisions that the library took, on their way to the app and, if SUREFOOT_LOG asks, to standard error.
#pragma once

#include <string>
#include <vector>

#include "surefoot/surefoot.h"

namespace surefoot {

enum class EventKind { kChosen, kRejected, kFallback, kNote, kPlaced, kFailover };

struct Event {
  EventKind kind;
  std::string code;
  std::string reason;
  std::string device;
};

struct Events {
  sf_event_callback callback = nullptr;
  void* user_data = nullptr;
  std::vector<Event>* held = nullptr;

  // They go no further than `list`, until they are emitted from there.
  static Events into(std::vector<Event>& list) { return {.held = &list}; }

  void emit(const Event& event) const;
};

}  // namespace surefoot
