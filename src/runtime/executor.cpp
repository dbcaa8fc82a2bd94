#include "runtime/executor.h"

#include <algorithm>
#include <bit>

namespace surefoot {
namespace {

bool all_finite(std::span<const float> values) {
  uint32_t carries = 0;  // Only an exponent of all ones carries into the top bit.
  for (const float value : values) carries |= (std::bit_cast<uint32_t>(value) & 0x7F800000) + 0x00800000;
  return carries >> 31 == 0;
}

template <typename Action>
void naming_the_gpu(const Pipeline& pipeline, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (!pipeline.plan().uses(Side::kGpu) || error.status() == SF_CANCELLED) throw;
    fail(error.status(), "{}: {}; {}", pipeline.device_id(), error.what(),
         error.status() == SF_ERROR_OUT_OF_MEMORY
             ? "clear the conversation, or load the model with its context length set"
             : "load the model again, or on the CPU");
  }
}

}  // namespace

// The sole use of the devices, first come first served.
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

Executor::Executor(Pipeline loaded, bool profiled)
    : pipeline_(std::move(loaded)),
      device_id_(pipeline_.device_id()),
      logit_count_(pipeline_.plan().segments.back().graph.op(pipeline_.plan().logits).columns),
      profiled_(profiled) {}

Profile Executor::profile() {
  const Turn turn(*this, {});
  return profile_;
}

std::optional<sfp_counters> Executor::gpu_counters() {
  if (!pipeline_.plan().uses(Side::kGpu)) return std::nullopt;
  const Turn turn(*this, {});
  return pipeline_.choice(Side::kGpu).device->counters();
}

void Executor::step(const Batch& batch, std::span<float> logits, const Control& control) {
  {
    const Turn turn(*this, control);
    naming_the_gpu(pipeline_, [&] { pipeline_.run(batch, logits, control, profile_); });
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
  // The first free page that has memory, or else the first free one.
  auto page = static_cast<uint32_t>(references_.size());
  for (uint32_t each = 0; each < references_.size(); ++each) {
    if (references_[each] > 0) continue;
    const bool has_memory = pipeline_.has_page(each);
    if (has_memory || each < page) page = each;
    if (has_memory) break;
  }
  if (page == references_.size()) references_.push_back(0);
  naming_the_gpu(pipeline_, [&] { pipeline_.add_page(page); });
  references_[page] = 1;
  return page;
}

void Executor::share_page(uint32_t page) {
  const std::scoped_lock lock(mutex_);
  ++references_[page];
}

void Executor::release_page(uint32_t page) noexcept {
  const std::scoped_lock lock(mutex_);
  --references_[page];
}

uint32_t Executor::make_page_private(uint32_t page, const Control& control) {
  {
    const std::scoped_lock lock(mutex_);
    if (references_[page] == 1) return page;
  }
  const Turn turn(*this, control);
  const uint32_t copy = take_page_in_turn();
  try {
    pipeline_.copy_page(page, copy);
  } catch (...) {
    release_page(copy);
    throw;
  }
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
  for (uint32_t page = 0; page < references_.size(); ++page) {
    if (references_[page] == 0) pipeline_.remove_page(page);
  }
}

size_t Executor::pages_in_use() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(references_, [](uint32_t count) { return count > 0; });
}

size_t Executor::pages_in_memory() const {
  const std::scoped_lock lock(mutex_);
  size_t count = 0;
  for (uint32_t page = 0; page < references_.size(); ++page) count += pipeline_.has_page(page) ? 1 : 0;
  return count;
}

}  // namespace surefoot
