// How a caller watches and stops a long call.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

#include "base/error.h"
#include "devices/events.h"

namespace surefoot {

// How often a waiting thread looks at its cancel flag, which a signal handler may raise and so cannot notify.
inline constexpr std::chrono::milliseconds kCancelInterval(20);

struct Control {
  std::shared_ptr<const std::atomic<bool>> cancel;
  sf_progress_callback on_progress = nullptr;
  void* user_data = nullptr;
  Events events;

  [[nodiscard]] bool cancelled() const { return cancel && *cancel; }

  void stop_if_cancelled() const {
    if (cancelled()) fail(SF_CANCELLED, "cancelled");
  }

  void report(uint64_t done, uint64_t total) const {
    if (on_progress != nullptr) on_progress(user_data, done, total);
  }
};

}  // namespace surefoot
