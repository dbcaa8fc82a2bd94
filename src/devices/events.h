// Decisions that the library took, on their way to the app and, if SUREFOOT_LOG asks, to standard error.
#pragma once

#include <string>

#include "surefoot/surefoot.h"

namespace surefoot {

enum class EventKind { kChosen, kRejected, kFallback, kNote, kPlaced };

struct Event {
  EventKind kind;
  std::string code;
  std::string reason;
  std::string device;
};

struct Events {
  sf_event_callback callback = nullptr;
  void* user_data = nullptr;

  void emit(const Event& event) const;
};

}  // namespace surefoot
