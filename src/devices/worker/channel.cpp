#include "devices/worker/channel.h"

#include <algorithm>
#include <thread>

namespace surefoot::worker {
namespace {

constexpr size_t kWindowBytes = size_t{1} << 20;
// How long before a reply is due its reader spins, and how long after.
constexpr std::chrono::microseconds kAroundDue(500);

size_t padded(size_t bytes) { return (bytes + 7) / 8 * 8; }

}  // namespace

struct Channel::Mailbox {
  alignas(64) std::atomic<uint32_t> posts;
  std::atomic<uint32_t> reader_sleeps;
  uint64_t message_bytes;
  alignas(64) std::byte window[kWindowBytes];
};

struct Channel::Shared {
  Signals signals;
  Mailbox to_worker;
  Mailbox to_host;
};

const std::byte* Reader::take(uint64_t count, size_t size) {
  if (count > rest_.size() / size) fail(SF_ERROR_DEVICE, "the worker's message is cut short");
  const std::byte* first = rest_.data();
  rest_ = rest_.subspan(std::min(rest_.size(), padded(count * size)));
  return first;
}

size_t Channel::shared_bytes() { return sizeof(Shared); }

// The worker stays awake while the host samples a token. The host only does for a call that needs no GPU.
Channel::Channel(const Peer& peer, Side side, std::function<void()> await)
    : peer_(peer),
      shared_(*reinterpret_cast<Shared*>(peer.memory().data())),
      outgoing_(side == Side::kHost ? shared_.to_worker : shared_.to_host),
      incoming_(side == Side::kHost ? shared_.to_host : shared_.to_worker),
      spin_(side == Side::kHost ? 200 : 1000),
      await_(std::move(await)) {}

Channel::Signals& Channel::signals() const { return shared_.signals; }

std::byte* Channel::room(size_t bytes) {
  const size_t start = written_;
  const size_t end = start + padded(bytes);
  if (end > kWindowBytes) {
    if (long_outgoing_.empty()) long_outgoing_.assign(outgoing_.window, outgoing_.window + start);
    long_outgoing_.resize(end);
  }
  written_ = end;
  return (long_outgoing_.empty() ? outgoing_.window : long_outgoing_.data()) + start;
}

void Channel::discard() {
  written_ = 0;
  long_outgoing_ = std::vector<std::byte>();
}

void Channel::post() {
  ++outgoing_.posts;
  if (outgoing_.reader_sleeps != 0) peer_.ring();
}

void Channel::send(Clock::duration expected) {
  outgoing_.message_bytes = written_;
  for (size_t sent = 0; sent < long_outgoing_.size(); sent += kWindowBytes) {
    if (sent > 0) {
      post();
      await_();
    }
    std::memcpy(outgoing_.window, &long_outgoing_[sent], std::min(kWindowBytes, written_ - sent));
  }
  post();
  if (expected > spin_) due_ = Clock::now() + expected;
  discard();
}

Channel::Arrival Channel::poll(std::chrono::microseconds limit) {
  const auto has_arrived = [&] { return incoming_.posts != seen_; };
  if (const Clock::time_point now = Clock::now(); now < due_ - kAroundDue) {
    limit = std::min(limit, std::chrono::ceil<std::chrono::microseconds>(due_ - kAroundDue - now));
  } else {
    const Clock::time_point spin_end = std::max(now + spin_, due_ + kAroundDue);
    while (!has_arrived() && Clock::now() < spin_end) std::this_thread::yield();
  }
  bool peer_lives = true;
  if (!has_arrived()) {
    incoming_.reader_sleeps = 1;
    if (!has_arrived()) peer_lives = peer_.sleep(limit);
    incoming_.reader_sleeps = 0;
  }
  if (!has_arrived()) return peer_lives ? Arrival::kNotYet : Arrival::kPeerEnded;
  ++seen_;
  due_ = {};
  return Arrival::kArrived;
}

Reader Channel::receive() {
  const uint64_t bytes = incoming_.message_bytes;
  long_incoming_ = std::vector<std::byte>();
  if (bytes <= kWindowBytes) return Reader({incoming_.window, bytes});
  for (;;) {
    const size_t piece = std::min<uint64_t>(kWindowBytes, bytes - long_incoming_.size());
    long_incoming_.insert(long_incoming_.end(), incoming_.window, incoming_.window + piece);
    if (long_incoming_.size() == bytes) return Reader(long_incoming_);
    post();
    await_();
  }
}

}  // namespace surefoot::worker
