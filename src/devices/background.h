// Work that nobody waits for, such as another try of a driver that hung.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <new>
#include <vector>

#include "base/guard.h"
#include "base/process.h"
#include "devices/device.h"

namespace surefoot {

class Background {
 public:
  Background() = default;
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;

  // The work gets a moment to end, or a program that runs briefly would never see it through.
  ~Background() {
    if (owner_ != process_id()) {
      // A forked child has none of the threads, and must not wait for them.
      new (std::nothrow) std::vector(std::move(jobs_));
      return;
    }
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(400);
    for (const std::future<void>& job : jobs_) job.wait_until(end);
    *cancel_ = true;
  }

  // `job` must end soon after its flag is raised. What it throws is dropped.
  void start(std::function<void(const CancelFlag&)> job) {
    const auto run = [job = std::move(job), cancel = cancel_] { guarded([&] { job(cancel); }, [](const char*) {}); };
    start_without_signals([&] { jobs_.push_back(std::async(std::launch::async, run)); });
  }

 private:
  uint64_t owner_ = process_id();
  std::shared_ptr<std::atomic<bool>> cancel_ = std::make_shared<std::atomic<bool>>(false);
  std::vector<std::future<void>> jobs_;
};

}  // namespace surefoot
