#include "runtime/batcher.h"

#include <algorithm>

#include "runtime/executor.h"

namespace surefoot {
namespace {

using namespace std::chrono_literals;

// A shared step takes in prompts up to about this time, which is the pause that the others' replies then make.
constexpr std::chrono::duration<double> kSharedStep = 400ms;
constexpr size_t kFewestPromptRows = 64;  // Fewer make poor use of a pass over the weights.
// One that is cancelled waits for the end of a shared step, until the step is this old. Then the others start again.
constexpr auto kPatience = 700ms;
constexpr auto kLongestWindow = 20ms;
// Of two prompts that go on alike for this long, one waits and then takes the other's pages.
constexpr size_t kSameRows = 32;

bool is_decode(const Stretch& stretch) { return stretch.rows_to_the_end() <= kMaxDecodeRows; }

bool start_alike(const Stretch& one, const Stretch& other) {
  return one.first_position == other.first_position && one.turns_long == other.turns_long &&
         std::min(one.first_output, one.rows) >= kSameRows && other.rows >= kSameRows &&
         std::ranges::equal(one.through(kSameRows).tokens, other.through(kSameRows).tokens);
}

}  // namespace

void Stretch::join(Batch& batch, size_t count) const {
  const auto first_row = static_cast<uint32_t>(batch.tokens.size());
  const bool had_outputs = !batch.outputs.empty();
  batch.spans.push_back({.first_row = first_row,
                         .rows = static_cast<uint32_t>(count),
                         .first_position = first_position,
                         .page_table = static_cast<uint32_t>(batch.pages.size())});
  std::ranges::copy(tokens().first(count), std::back_inserter(batch.tokens));
  batch.pages.insert(batch.pages.end(), pages.begin(), pages.end());
  for (size_t row = first_output; row < count; ++row) batch.outputs.push_back(first_row + static_cast<uint32_t>(row));
  batch.long_spans += turns_long ? 1 : 0;

  if (!had_outputs) {
    batch.shortlist = shortlist;
  } else if (outputs_among(count) > 0) {
    const bool serves_all = batch.shortlist.best > 0 && shortlist.best > 0 && batch.shortlist.among == shortlist.among;
    batch.shortlist.best = serves_all ? std::max(batch.shortlist.best, shortlist.best) : 0;
  }
}

// It lives on the stack of the thread that asks.
struct Batcher::Request {
  Seat& seat;
  const Stretch& stretch;
  Prefixes::Offer& offer;
  const Control& control;
  bool wants_solitude = false;  // A shared step failed, and may have been this one's fault.
  std::shared_ptr<Step> step;   // Empty while it waits.
  bool is_overtaken = false;    // Its tokens came on offer while it waited.
  size_t rows = 0;
  size_t first_output = 0;  // Among the step's.
};

struct Batcher::Step {
  enum class Outcome { kUnderWay, kDone, kAbandoned, kCacheLost, kSomebodyFailed, kAllFailed };

  std::vector<Request*> members;
  Request* runner = nullptr;
  Clock::time_point start = Clock::now();
  std::shared_ptr<std::atomic<bool>> abandoned = std::make_shared<std::atomic<bool>>(false);

  Outcome outcome = Outcome::kUnderWay;
  std::vector<float> logits;
  std::vector<sfp_pick> picks;  // In place of the logits, if there are any.
  size_t readers = 0;
  std::vector<Event> events;
  sf_status status = SF_OK;
  std::string failure;

  [[nodiscard]] bool should_be_abandoned() const {
    const auto is_cancelled = [](const Request* member) { return member->control.cancelled(); };
    return std::ranges::all_of(members, is_cancelled) ||
           (Clock::now() > start + kPatience && std::ranges::any_of(members, is_cancelled));
  }
};

Batcher::Seat::Seat(Batcher& batcher) : batcher_(batcher) {
  const std::scoped_lock lock(batcher_.mutex_);
  batcher_.seats_.push_back(this);
}

Batcher::Seat::~Seat() {
  rest();
  const std::scoped_lock lock(batcher_.mutex_);
  std::erase(batcher_.seats_, this);
}

void Batcher::Seat::rest() noexcept {
  const std::scoped_lock lock(batcher_.mutex_);
  if (is_expected_) batcher_.changed_.notify_all();
  is_expected_ = is_midway_ = false;
  left_ = {};
}

size_t Batcher::Seat::evaluate(const Stretch& stretch, Prefixes::Offer& offer, const Control& control) {
  std::unique_lock lock(batcher_.mutex_);
  if (batcher_.is_on_offer(stretch)) return 0;
  late_returns_ = left_ == Clock::time_point() || Clock::now() < left_ + batcher_.window_ ? 0 : late_returns_ + 1;
  is_expected_ = false;
  thread_ = std::this_thread::get_id();
  if (!is_midway_) queued_at_ = batcher_.rows_done_;

  for (bool wants_solitude = false;; wants_solitude = true) {
    Request request{*this, stretch, offer, control, wants_solitude};
    batcher_.await_step(request, lock);
    if (request.is_overtaken) return 0;
    Step& step = *request.step;
    if (step.runner == &request && step.members.size() == 1) {
      batcher_.run_alone(request, lock);
      return request.rows;
    }
    if (step.runner == &request) batcher_.run_together(step, lock);
    while (step.outcome == Step::Outcome::kUnderWay) {
      if (step.should_be_abandoned()) *step.abandoned = true;
      batcher_.changed_.wait_for(lock, kCancelInterval);
    }
    if (step.outcome == Step::Outcome::kSomebodyFailed) continue;

    lock.unlock();
    const size_t rows = batcher_.collect(request);
    lock.lock();
    if (--step.readers == 0 && batcher_.spare_logits_.empty()) batcher_.spare_logits_ = std::move(step.logits);
    return rows;
  }
}

// Returns once the request has a step, which whoever finds that the time has come forms for all.
void Batcher::await_step(Request& request, std::unique_lock<std::mutex>& lock) {
  waiting_.push_back(&request);
  try {
    while (!request.step && !request.is_overtaken) {
      request.control.stop_if_cancelled();
      if (request.stretch.era != executor_.era()) throw CacheLost();
      const Clock::time_point now = Clock::now();
      if (is_running_) {
        changed_.wait_for(lock, kCancelInterval);
      } else if (now < last_end_ + window_ && awaits_somebody()) {
        changed_.wait_until(lock, last_end_ + window_);
      } else {
        form_step(request);
      }
    }
  } catch (...) {
    std::erase(waiting_, &request);
    throw;
  }
}

bool Batcher::is_on_offer(const Stretch& stretch) const {
  return executor_.prefixes().find(stretch.through(stretch.first_output), stretch.first_position, [](const Prefix&) {});
}

// A thread that has several sequences cannot bring a second while it waits with the first.
bool Batcher::awaits_somebody() const {
  return std::ranges::any_of(seats_, [&](const Seat* seat) {
    return seat->is_expected_ && seat->left_ == last_end_ &&
           std::ranges::none_of(waiting_, [&](const Request* other) { return other->seat.thread_ == seat->thread_; });
  });
}

size_t Batcher::rows_of_shared_step(size_t max_rows) const {
  const auto in_time = static_cast<size_t>(rows_per_second_ * kSharedStep.count());
  return std::min(max_rows, std::max(in_time, kFewestPromptRows));
}

void Batcher::form_step(Request& caller) {
  // The order is that of fair queueing: a short prompt overtakes a long one, but not for ever.
  std::ranges::stable_sort(waiting_, {}, [](const Request* request) {
    const Stretch& stretch = request->stretch;
    return is_decode(stretch) ? 0 : request->seat.queued_at_ + stretch.rows_to_the_end();
  });
  const uint32_t max_rows = executor_.whereabouts().max_rows;
  const auto step = std::make_shared<Step>();
  std::vector<Request*>& members = step->members;
  const auto solitary = std::ranges::find(waiting_, true, &Request::wants_solitude);
  if (solitary != waiting_.end() || waiting_.size() == 1) {
    members = {solitary != waiting_.end() ? *solitary : &caller};
    members.front()->rows = members.front()->stretch.rows;
  } else {
    size_t room = max_rows;
    size_t prompt_room = rows_of_shared_step(max_rows);
    size_t output_room = max_outputs_for(max_rows);
    for (Request* request : waiting_) {
      const Stretch& stretch = request->stretch;
      if (stretch.era != caller.stretch.era) continue;
      if (std::ranges::any_of(members, [&](const Request* other) { return start_alike(stretch, other->stretch); }))
        continue;
      size_t rows = std::min({stretch.rows, room, stretch.first_output + output_room});
      // A prompt that is nearly through is finished, which brings its first token a whole step sooner.
      if (!is_decode(stretch) && rows > prompt_room + (prompt_room / 4)) rows = prompt_room;
      if (rows == 0) continue;
      request->rows = rows;
      members.push_back(request);
      room -= rows;
      output_room -= stretch.outputs_among(rows);
      if (!is_decode(stretch)) prompt_room -= std::min(rows, prompt_room);
    }
  }

  step->runner = caller.rows > 0 ? &caller : members.front();
  step->readers = members.size();
  for (Request* member : members) member->step = step;
  std::erase_if(waiting_, [](const Request* request) { return request->step != nullptr; });
  is_running_ = true;
  if (step->runner != &caller) changed_.notify_all();
}

void Batcher::run_alone(Request& request, std::unique_lock<std::mutex>& lock) {
  const Stretch& stretch = request.stretch;
  Step& step = *request.step;
  // Events are told only afterwards, since a callback may use another of the model's sessions.
  const Control control{.cancel = request.control.cancel, .events = Events::into(step.events)};
  std::exception_ptr failure;
  lock.unlock();
  try {
    Batch batch{.timed = executor_.is_profiled()};
    stretch.join(batch, request.rows);
    executor_.step(stretch.era, batch, stretch.logits.first(batch.outputs.size() * executor_.logit_count()), control);
    request.offer.extend(stretch.through(request.rows));
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  step.outcome = failure ? Step::Outcome::kAbandoned : Step::Outcome::kDone;
  end_step(step);
  lock.unlock();
  for (const Event& event : step.events) request.control.events.emit(event);
  if (failure) std::rethrow_exception(failure);
}

void Batcher::run_together(Step& step, std::unique_lock<std::mutex>& lock) {
  using enum Step::Outcome;
  const Executor::Era era = step.runner->stretch.era;
  step.logits = std::exchange(spare_logits_, {});
  Step::Outcome outcome = kDone;
  lock.unlock();
  try {
    Batch batch{.timed = executor_.is_profiled()};
    for (const bool turns_long : {true, false}) {
      for (Request* member : step.members) {
        if (member->stretch.turns_long != turns_long) continue;
        member->first_output = batch.outputs.size();
        member->stretch.join(batch, member->rows);
      }
    }
    const size_t floats = batch.outputs.size() * executor_.logit_count();
    if (step.logits.size() < floats) step.logits.resize(floats);
    executor_.step(era, batch, std::span(step.logits).first(floats),
                   {.cancel = step.abandoned, .events = Events::into(step.events)}, {.picks = &step.picks});
    for (const Request* member : step.members) member->offer.extend(member->stretch.through(member->rows));
  } catch (const CacheLost&) {
    outcome = kCacheLost;
  } catch (const Error& error) {
    outcome = error.status() == SF_CANCELLED ? kAbandoned : executor_.era() == era ? kSomebodyFailed : kAllFailed;
    step.status = error.status();
    step.failure = error.what();
  } catch (...) {
    outcome = kSomebodyFailed;
  }
  lock.lock();
  step.outcome = outcome;
  end_step(step);
}

void Batcher::end_step(Step& step) {
  last_end_ = Clock::now();
  window_ = std::min<Clock::duration>((last_end_ - step.start) / 4, kLongestWindow);
  const bool is_done = step.outcome == Step::Outcome::kDone;
  size_t rows = 0;
  const auto dismiss = [&](const Request& request) {
    Seat& seat = request.seat;
    seat.left_ = last_end_;
    // The step that does not wait for a thread may take its core, and so make it late again. Hence the new chances.
    seat.is_expected_ = seat.late_returns_ < 2 || seat.late_returns_ % 8 == 0;
    seat.is_midway_ = !is_done || request.rows < request.stretch.rows_to_the_end();
    seat.has_company_ = step.members.size() > 1;
  };
  for (const Request* member : step.members) {
    rows += member->rows;
    dismiss(*member);
  }
  for (Request* request : waiting_) {
    request->is_overtaken = is_on_offer(request->stretch);
    if (request->is_overtaken) dismiss(*request);
  }
  std::erase_if(waiting_, [](const Request* request) { return request->is_overtaken; });
  rows_done_ += rows;
  if (is_done && rows >= kFewestPromptRows) {
    rows_per_second_ = static_cast<double>(rows) / std::chrono::duration<double>(last_end_ - step.start).count();
  }
  is_running_ = false;
  changed_.notify_all();
}

// Each member takes its own logits, on its own thread.
size_t Batcher::collect(const Request& request) const {
  const Step& step = *request.step;
  for (const Event& event : step.events) request.control.events.emit(event);
  if (step.outcome == Step::Outcome::kCacheLost) throw CacheLost();
  if (step.outcome == Step::Outcome::kAllFailed) throw Error(step.status, step.failure);
  if (step.outcome == Step::Outcome::kAbandoned) return 0;

  const size_t first = request.first_output * executor_.logit_count();
  const std::span<float> logits =
      request.stretch.logits.first(request.stretch.outputs_among(request.rows) * executor_.logit_count());
  if (step.picks.empty()) {
    std::copy_n(step.logits.data() + first, logits.size(), logits.data());  // GCC 12's ranges::copy goes one by one.
  } else {
    spread(step.picks, first, logits);
  }
  return request.rows;
}

}  // namespace surefoot
