#include "devices/worker/process.h"

#include <algorithm>

namespace surefoot::worker {

Process::Process(const std::filesystem::path& program, const Variables& variables, CancelFlag cancel)
    : child_(program, variables, Channel::shared_bytes()), cancel_(std::move(cancel)) {}

Channel& Process::begin(Call call, const char* doing, Patience patience) {
  if (owner_ != process_id()) {
    fail(SF_ERROR_ARGUMENT, "the model was loaded before a fork; load it again in this process");
  }
  if (failure_) throw DeviceFailure(*failure_);
  if (is_open_) give_up(SF_ERROR_DEVICE, "lost", "an earlier call on the GPU was cut off");
  doing_ = doing;
  patience_ = patience;
  waited_ = {};
  checked_ = std::chrono::steady_clock::now();
  channel_.discard();
  channel_.put(call);
  return channel_;
}

Reader Process::finish() {
  send();
  await();
  return reply();
}

void Process::send(Channel::Clock::duration expected) {
  is_open_ = true;
  channel_.send(expected);
}

void Process::await() {
  while (!has_replied(std::chrono::milliseconds(20))) {
  }
}

bool Process::has_replied(std::chrono::milliseconds limit) {
  const Channel::Arrival arrival = channel_.poll(limit);
  if (arrival == Channel::Arrival::kArrived) {
    waited_ = {};
    return true;
  }
  if (arrival == Channel::Arrival::kPeerEnded) {
    const std::optional<std::string> fault = child_.end();
    if (fault && signals().has_started == 0) {
      give_up(SF_ERROR_DEVICE, "module_failed", formatted("surefoot-worker cannot run ({})", *fault));
    }
    if (fault) give_up(SF_ERROR_DEVICE, "crashed", formatted("the driver crashed ({}) while {}", *fault, doing_));
    give_up(SF_ERROR_DEVICE, "lost", formatted("the driver's process was killed or ended while {}", doing_));
  }
  if (cancel_ && *cancel_) {
    child_.end();
    fail(SF_CANCELLED, "cancelled");
  }
  check_progress();
  return false;
}

Reader Process::reply() {
  Reader reader = channel_.receive();
  is_open_ = false;
  if (const auto status = reader.value<sf_status>(); status != SF_OK) throw Error(status, reader.text());
  return reader;
}

void Process::check_progress() {
  constexpr Seconds kInterval(0.1);
  const auto now = std::chrono::steady_clock::now();
  if (now - checked_ < kInterval) return;
  // Time in which this process did not run either, as when the machine slept, is not held against the worker.
  const Seconds passed = std::min<Seconds>(now - std::exchange(checked_, now), 5 * kInterval);
  const std::chrono::nanoseconds used = child_.processor_time();
  const bool was_busy = used - std::exchange(processor_time_, used) > passed / 20;
  waited_ = {was_busy ? Seconds(0) : waited_.idle + passed, waited_.busy + passed};
  if (const uint64_t progress = signals().progress; progress != std::exchange(progress_, progress)) waited_ = {};
  if (waited_.idle < patience_.idle && waited_.busy < patience_.busy) return;
  give_up(SF_ERROR_DEVICE, "timed_out",
          formatted("the driver hung while {}, and was ended after {:.0f} s", doing_, waited_.busy.count()));
}

void Process::give_up(sf_status status, const char* code, const std::string& reason) {
  child_.end();
  throw DeviceFailure(failure_.emplace(status, code, reason));
}

}  // namespace surefoot::worker
