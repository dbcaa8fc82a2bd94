// A running surefoot-worker, from the library's side. Every call has a deadline, and one that misses it, or that the
// worker dies in, ends the worker and throws a DeviceFailure.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

#include "base/process.h"
#include "devices/device.h"
#include "devices/worker/channel.h"

namespace surefoot::worker {

using Seconds = std::chrono::duration<double>;

// How long a call may go without progress. A compiler or a software device is slow but busy, and a hung driver idle.
struct Patience {
  Seconds idle;
  Seconds busy;
};

class Process {
 public:
  // Raising `cancel` ends the worker in mid-call.
  Process(const std::filesystem::path& program, const Variables& variables, CancelFlag cancel);

  // `doing` completes "the driver crashed while". The request's arguments go in the channel.
  Channel& begin(Call call, const char* doing, Patience patience);
  // Sends the request, and waits for its reply. The back end's error is thrown.
  Reader finish();

  // The same in parts.
  void send(Channel::Clock::duration expected = {});
  bool has_replied(std::chrono::milliseconds limit);
  void await();
  Reader reply();

  [[nodiscard]] Channel::Signals& signals() const { return channel_.signals(); }
  void ignore_cancel() { cancel_.reset(); }

 private:
  void check_progress();
  [[noreturn]] void give_up(sf_status status, const char* code, const std::string& reason);

  ChildProcess child_;
  Channel channel_{child_, Channel::Side::kHost, [this] { await(); }};
  CancelFlag cancel_;
  uint64_t owner_ = process_id();
  std::optional<DeviceFailure> failure_;  // Once it has ended.

  // The call in hand.
  const char* doing_ = "";
  bool is_open_ = false;  // Sent in part, or not yet answered in full.
  Patience patience_{};
  Patience waited_{};
  std::chrono::steady_clock::time_point checked_;
  std::chrono::nanoseconds processor_time_{};
  uint64_t progress_ = 0;
};

}  // namespace surefoot::worker
