#include "runtime/executor.h"

#include <algorithm>
#include <bit>

#include "base/guard.h"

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
    if (executor_.removal_wanted_) executor_.remove_unused_pages();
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
  if (bytes_to_start(graph) > choice_.verdict.info.free_bytes) {
    fail(SF_ERROR_OUT_OF_MEMORY,
         "the model needs {} of memory, but only {} is available; use a smaller or more quantised model",
         formatted_bytes(bytes_to_start(graph)), formatted_bytes(choice_.verdict.info.free_bytes));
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
  auto page = std::ranges::find_if(pages_, [](const Page& each) { return each.references == 0 && each.has_memory; });
  if (page == pages_.end()) page = std::ranges::find(pages_, false, &Page::has_memory);
  if (page == pages_.end()) page = pages_.emplace(page);
  const auto index = static_cast<uint32_t>(page - pages_.begin());
  if (!page->has_memory) choice_.device->add_page(cache_, index);
  *page = {.references = 1, .has_memory = true};
  return index;
}

void Executor::share_page(uint32_t page) {
  const std::scoped_lock lock(mutex_);
  ++pages_[page].references;
}

void Executor::release_page(uint32_t page) noexcept {
  const std::scoped_lock lock(mutex_);
  --pages_[page].references;
}

uint32_t Executor::make_page_private(uint32_t page, const Control& control) {
  {
    const std::scoped_lock lock(mutex_);
    if (pages_[page].references == 1) return page;
  }
  const Turn turn(*this, control);
  const uint32_t copy = take_page_in_turn();
  choice_.device->copy_page(cache_, page, copy);
  release_page(page);
  return copy;
}

void Executor::return_unused_pages() noexcept {
  const std::scoped_lock lock(mutex_);
  removal_wanted_ = true;
  if (queue_.empty()) remove_unused_pages();
}

void Executor::remove_unused_pages() noexcept {
  removal_wanted_ = false;
  for (uint32_t index = 0; index < pages_.size(); ++index) {
    Page& page = pages_[index];
    if (page.references > 0 || !page.has_memory) continue;
    // A page that the device would not let go of is still good to use.
    page.has_memory = guarded([&] { choice_.device->remove_page(cache_, index); }, [](const char*) {}) != SF_OK;
  }
}

size_t Executor::pages_in_use() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(pages_, [](const Page& page) { return page.references > 0; });
}

size_t Executor::pages_in_memory() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count(pages_, true, &Page::has_memory);
}

}  // namespace surefoot
