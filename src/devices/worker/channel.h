// Messages between the library and its worker, through shared memory. The two take turns: a request, and its reply.
//
// A side that waits spins for a moment and then sleeps, and is rung only if it does. Waking a sleeper takes some 100
// microseconds, so one that knows when a reply is due wakes before that, and spins then. A message that is larger than
// its window goes in pieces.
#pragma once

#include <atomic>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/child_process.h"
#include "base/error.h"

namespace surefoot::worker {

// Raise it with any change to the messages.
inline constexpr uint32_t kProtocol = 4;

enum class Call : uint32_t {
  kList,
  kOpen,
  kClose,
  kObjections,
  kLoadWeight,
  kFreeWeight,
  kCreateTensor,
  kWriteTensor,
  kReadTensor,
  kFreeTensor,
  kCreateCache,
  kAddPage,
  kRemovePage,
  kCopyPage,
  kCompile,
  kFreeProgram,
  kWrite,
  kRun,  // Its reply comes at the end of the step.
  kRead,
  kPicks,
  kTimings,
  kCounters
};

// Reads a message in the order of its writing. What it gives lasts until the next message arrives.
class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <typename Value>
  Value value() {
    Value value;
    std::memcpy(&value, take(1, sizeof value), sizeof value);
    return value;
  }

  template <typename Value>
  std::span<const Value> array() {
    const auto count = value<uint64_t>();
    return {reinterpret_cast<const Value*>(take(count, sizeof(Value))), count};
  }

  template <typename Value>
  std::vector<Value> vector() {
    const std::span<const Value> values = array<Value>();
    return {values.begin(), values.end()};
  }

  std::string text() {
    const std::span<const char> letters = array<char>();
    return {letters.begin(), letters.end()};
  }

 private:
  const std::byte* take(uint64_t count, size_t size);

  std::span<const std::byte> rest_;
};

class Channel {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Side { kHost, kWorker };
  enum class Arrival { kArrived, kNotYet, kPeerEnded };

  static constexpr size_t kMostResults = size_t{1} << 18;

  // Seen by both sides during a call.
  struct Signals {
    std::atomic<uint32_t> has_started;  // The worker's own code runs.
    std::atomic<uint32_t> abandon;
    std::atomic<uint64_t> progress;  // It changes as a long step goes on.
    alignas(64) std::atomic<uint64_t> results_ready;
    alignas(64) float results[kMostResults];  // Of kRead.
  };

  static size_t shared_bytes();

  // `await` must return only once `poll` has said that something arrived.
  Channel(const Peer& peer, Side side, std::function<void()> await);

  // These add to the next message.
  template <typename Value>
  void put(const Value& value) {
    std::memcpy(room(sizeof value), &value, sizeof value);
  }

  template <typename Value>
  void put_array(std::span<Value> values) {
    std::byte* into = put_room<std::byte>(values.size(), sizeof(Value)).data();
    if (!values.empty()) std::memcpy(into, values.data(), values.size_bytes());
  }

  void put_text(std::string_view text) { put_array(std::span(text)); }

  // An array for the caller to fill in, before it adds anything else.
  template <typename Value>
  std::span<Value> put_room(uint64_t count, size_t size = sizeof(Value)) {
    put(count);
    return {reinterpret_cast<Value*>(room(count * size)), count};
  }

  void discard();
  // `expected` is how long the answer is likely to take, if that is known.
  void send(Clock::duration expected = {});

  // It may give up before `limit`.
  Arrival poll(std::chrono::microseconds limit);
  // The message whose first piece has arrived.
  Reader receive();

  [[nodiscard]] Signals& signals() const;

 private:
  struct Mailbox;
  struct Shared;

  std::byte* room(size_t bytes);
  void post();

  const Peer& peer_;
  Shared& shared_;
  Mailbox& outgoing_;
  Mailbox& incoming_;
  std::chrono::microseconds spin_;
  std::function<void()> await_;
  Clock::time_point due_;
  uint32_t seen_ = 0;
  size_t written_ = 0;
  std::vector<std::byte> long_outgoing_;
  std::vector<std::byte> long_incoming_;
};

}  // namespace surefoot::worker
