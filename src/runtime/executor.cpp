#include "runtime/executor.h"

#include <bit>

namespace surefoot {
namespace {

// How often a waiting thread looks at its cancel flag, which a signal handler may raise and so cannot notify.
constexpr std::chrono::milliseconds kCancelInterval(20);

bool all_finite(std::span<const float> values) {
  uint32_t carries = 0;  // Only an exponent of all ones carries into the top bit.
  for (const float value : values) carries |= (std::bit_cast<uint32_t>(value) & 0x7F800000) + 0x00800000;
  return carries >> 31 == 0;
}

}  // namespace

// The sole use of the device, first come first served.
class Executor::Turn {
 public:
  Turn(Executor& executor, const Control& control) : executor_(executor) {
    std::unique_lock lock(executor_.mutex_);
    executor_.queue_.push_back(this);
    while (executor_.queue_.front() != this) {
      if (control.cancelled()) {
        std::erase(executor_.queue_, this);
        fail(SF_CANCELLED, "cancelled");
      }
      executor_.turn_ended_.wait_for(lock, kCancelInterval);
    }
  }

  ~Turn() {
    const std::scoped_lock lock(executor_.mutex_);
    std::erase(executor_.queue_, this);
    executor_.turn_ended_.notify_all();
  }

  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  Executor& executor_;
};

uint64_t bytes_to_start(const Graph& graph) {
  constexpr uint64_t kWorkingRoom = uint64_t{64} << 20;
  return graph.weight_bytes() + (SFP_PAGE_TOKENS * graph.cache_bytes_per_token()) + kWorkingRoom;
}

Executor::Executor(const Decoder& decoder, Choice choice, const Control& control)
    : choice_(std::move(choice)), logits_(decoder.logits), logit_count_(decoder.graph.op(logits_).columns) {
  const Graph& graph = decoder.graph;
  if (bytes_to_start(graph) > choice_.verdict.free_bytes) {
    fail(SF_ERROR_OUT_OF_MEMORY,
         "the model needs {} of memory, but only {} is available; use a smaller or more quantised model",
         formatted_bytes(bytes_to_start(graph)), formatted_bytes(choice_.verdict.free_bytes));
  }

  Device& device = *choice_.device;
  const uint64_t total = graph.weight_bytes();
  uint64_t done = 0;
  std::vector<sfp_id> weights;
  control.report(done, total);
  for (const sfp_weight& weight : graph.weights()) {
    control.stop_if_cancelled();
    weights.push_back(device.load_weight(weight));
    done += bytes_of(weight);
    control.report(done, total);
  }
  cache_ = device.create_cache(graph);
  program_ = device.compile(graph, {weights.data(), cache_, kMaxRows, kMaxOutputs});
}

void Executor::step(const Batch& batch, std::span<float> logits, const Control& control) {
  {
    const Turn turn(*this, control);
    Device& device = *choice_.device;
    bool abandoned = false;
    device.run(program_, batch);
    while (!device.wait(kCancelInterval)) {
      if (abandoned || !control.cancelled()) continue;
      device.abandon();
      abandoned = true;
    }
    if (abandoned) fail(SF_CANCELLED, "cancelled");
    device.read(program_, logits_, logits);
  }
  if (!all_finite(logits)) {
    fail(SF_ERROR_NUMERIC, "the model gave NaN or infinite logits on {}; its weights are probably damaged",
         device_id());
  }
}

uint32_t Executor::take_page(const Control& control) {
  const Turn turn(*this, control);
  return take_page_in_turn();
}

uint32_t Executor::take_page_in_turn() {
  const std::scoped_lock lock(mutex_);
  if (free_pages_.empty()) {
    // Room is made first, so that neither the rest of this nor release_page can fail.
    references_.reserve(std::bit_ceil(references_.size() + 1));
    free_pages_.reserve(references_.capacity());
    choice_.device->add_page(cache_);
    free_pages_.push_back(static_cast<uint32_t>(references_.size()));
    references_.push_back(0);
  }
  const uint32_t page = free_pages_.back();
  free_pages_.pop_back();
  references_[page] = 1;
  return page;
}

void Executor::share_page(uint32_t page) {
  const std::scoped_lock lock(mutex_);
  ++references_[page];
}

void Executor::release_page(uint32_t page) noexcept {
  const std::scoped_lock lock(mutex_);
  if (--references_[page] == 0) free_pages_.push_back(page);
}

uint32_t Executor::make_page_private(uint32_t page, const Control& control) {
  {
    const std::scoped_lock lock(mutex_);
    if (references_[page] == 1) return page;
  }
  const Turn turn(*this, control);
  const uint32_t copy = take_page_in_turn();
  choice_.device->copy_page(cache_, page, copy);
  release_page(page);
  return copy;
}

size_t Executor::pages_in_use() const {
  const std::scoped_lock lock(mutex_);
  return references_.size() - free_pages_.size();
}

}  // namespace surefoot
