#include "devices/events.h"

#include <array>
#include <cstdio>

#include "base/environment.h"
#include "base/formatted.h"

namespace surefoot {
namespace {

bool is_logged(EventKind kind) {
  const std::string level = environment_variable("SUREFOOT_LOG");
  if (level == "info" || level == "debug" || level == "1") return true;
  return level.starts_with("warn") &&
         (kind == EventKind::kFallback || kind == EventKind::kFailover || kind == EventKind::kNote);
}

}  // namespace

void Events::emit(const Event& event) const {
  constexpr std::array kKinds = {"chosen", "rejected", "fallback", "note", "placed", "failover"};
  if (held != nullptr) {
    held->push_back(event);
    return;
  }
  const char* kind = kKinds.at(static_cast<size_t>(event.kind));
  if (is_logged(event.kind)) {
    const char* space = event.device.empty() ? "" : " ";
    std::fputs(formatted("surefoot: {}{}{}: {}\n", kind, space, event.device, event.reason).c_str(), stderr);
  }
  if (callback != nullptr) {
    const sf_event view{sizeof view, kind, event.code.c_str(), event.device.c_str(), event.reason.c_str()};
    callback(user_data, &view);
  }
}

}  // namespace surefoot
