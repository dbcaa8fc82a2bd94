#include "runtime/executor.h"

#include <algorithm>

namespace surefoot {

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

Executor::Executor(Placed placed, bool profiled)
    : planner_(std::move(placed.planner)),
      logit_count_(placed.pipeline.logit_count()),
      short_context_(placed.pipeline.plan().short_context),
      profiled_(profiled) {
  install(std::move(placed.pipeline));
}

void Executor::install(Pipeline pipeline) {
  const std::scoped_lock lock(mutex_, whereabouts_mutex_);
  const Plan& plan = pipeline.plan();
  const Choice& leader = pipeline.leader();
  const std::string reason = failover_
                                 ? formatted("it took over when {} failed: {}", failover_->device, failover_->reason)
                                 : leader.verdict.reason;
  whereabouts_ = {pipeline.device_id(), reason, leader.threads.threads, plan.gpu_layers, plan.max_rows};
  pipeline_.emplace(std::move(pipeline));
  speed_ = {};
  ++era_;
}

Executor::Whereabouts Executor::whereabouts() const {
  const std::scoped_lock lock(whereabouts_mutex_);
  return whereabouts_;
}

template <typename Action>
void Executor::on_devices(Era era, size_t rows, const Control& control, const Action& action) {
  std::vector<Event> events;
  std::exception_ptr outcome;
  try {
    const Turn turn(*this, control);
    if (pipeline_ && era == era_) {
      try {
        return action();
      } catch (const DeviceFailure& failure) {
        give_up_pipeline({failure, rows, pages_in_use() * SFP_PAGE_TOKENS});
      }
    }
    if (!pipeline_) place_again(control.cancel, events);
    throw CacheLost();
  } catch (...) {
    outcome = std::current_exception();
  }
  // Only now, since a callback may use another of the model's sessions.
  for (const Event& event : events) control.events.emit(event);
  std::rethrow_exception(outcome);
}

void Executor::give_up_pipeline(const Mishap& mishap) {
  const DeviceFailure& failure = mishap.failure;
  const std::string gpu = pipeline_->leader().verdict.id;
  const bool goes_on = planner_->learn(*pipeline_, mishap);
  // A GPU that only lacks memory is sound, and so is all that its cache holds.
  if (!goes_on && failure.status() == SF_ERROR_OUT_OF_MEMORY) {
    fail(failure.status(), "{}: {}; clear the conversation, or load the model with its context length set", gpu,
         failure.what());
  }
  std::optional<Pipeline> doomed;
  {
    const std::scoped_lock lock(mutex_);
    doomed.swap(pipeline_);
    references_.clear();
    ++era_;
  }
  if (!goes_on) fail(failure.status(), "{}: {}", gpu, failure.what());
  failover_ = Event{EventKind::kFailover, failure.code(), failure.what(), gpu};
}

void Executor::place_again(const CancelFlag& cancel, std::vector<Event>& events) {
  std::vector<Event> decisions;
  try {
    install(planner_->place({.cancel = cancel, .events = Events::into(decisions)}));
  } catch (const Error& error) {
    if (!failover_ || error.status() == SF_CANCELLED) throw;
    fail(error.status(), "{}: {}; and then {}", failover_->device, failover_->reason, error.what());
  }
  if (failover_) {
    failover_->reason += formatted("; going on with {}", device_id());
    events.push_back(*std::exchange(failover_, std::nullopt));
  }
  // The rejections and fallbacks were told at loading, or by the failover itself.
  std::ranges::copy_if(decisions, std::back_inserter(events), [](const Event& event) {
    return event.kind == EventKind::kChosen || event.kind == EventKind::kPlaced;
  });
}

Profile Executor::profile() {
  const Turn turn(*this, {});
  return profile_;
}

std::optional<sfp_counters> Executor::gpu_counters() {
  const Turn turn(*this, {});
  if (!pipeline_ || !pipeline_->plan().uses(Side::kGpu)) return std::nullopt;
  return pipeline_->choice(Side::kGpu).device->counters();
}

void Executor::step(Era era, const Batch& batch, std::span<float> logits, const Control& control, const Cargo& cargo) {
  on_devices(era, batch.tokens.size(), control, [&] {
    if (speed_.has_collapsed()) {
      throw DeviceFailure(SF_ERROR_DEVICE, "slowed", "its speed collapsed, as when a driver pages memory out");
    }
    const auto start = std::chrono::steady_clock::now();
    pipeline_->run(batch, logits, control, profile_, cargo);
    if (batch.spans.size() != 1 || Profile::phase_of(batch) != Profile::kDecode) return;
    if (!planner_->may_relieve(*pipeline_)) return;
    speed_.observe(pipeline_->plan().gpu, batch.spans.front().first_position, batch.tokens.size(),
                   std::chrono::steady_clock::now() - start);
  });
}

void Executor::take_pages(Era era, std::vector<uint32_t>& pages, size_t new_size, const Control& control) {
  if (pages.size() >= new_size) return;
  pages.reserve(new_size);
  on_devices(era, 0, control, [&] {
    while (pages.size() < new_size) pages.push_back(take_page_in_turn());
  });
}

uint32_t Executor::take_page_in_turn() {
  const std::scoped_lock lock(mutex_);
  // The first free page that has memory, or else the first free one.
  auto page = static_cast<uint32_t>(references_.size());
  for (uint32_t each = 0; each < references_.size(); ++each) {
    if (references_[each] > 0) continue;
    const bool has_memory = pipeline_->has_page(each);
    if (has_memory || each < page) page = each;
    if (has_memory) break;
  }
  if (page == references_.size()) references_.push_back(0);
  pipeline_->add_page(page);
  references_[page] = 1;
  return page;
}

void Executor::share_page(Era era, uint32_t page) {
  const std::scoped_lock lock(mutex_);
  if (era == era_) ++references_[page];
}

void Executor::release_page(Era era, uint32_t page) noexcept {
  const std::scoped_lock lock(mutex_);
  if (era == era_) --references_[page];
}

uint32_t Executor::make_page_private(Era era, uint32_t page, const Control& control) {
  {
    const std::scoped_lock lock(mutex_);
    if (era == era_ && references_[page] == 1) return page;
  }
  uint32_t copy = 0;
  on_devices(era, 0, control, [&] {
    copy = take_page_in_turn();
    try {
      pipeline_->copy_page(page, copy);
    } catch (...) {
      release_page(era, copy);
      throw;
    }
    release_page(era, page);
  });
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
    if (references_[page] == 0) pipeline_->remove_page(page);
  }
}

size_t Executor::pages_in_use() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(references_, [](uint32_t count) { return count > 0; });
}

size_t Executor::pages_in_memory() const {
  const std::scoped_lock lock(mutex_);
  size_t count = 0;
  for (uint32_t page = 0; page < references_.size(); ++page) count += pipeline_->has_page(page) ? 1 : 0;
  return count;
}

}  // namespace surefoot
