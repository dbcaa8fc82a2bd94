#include "cpu/thread_pool.h"

#include <utility>

#include "base/error.h"
#include "base/process.h"
#include "cpu/isa/hints.h"
#include "cpu/kernels/kernels.h"

namespace surefoot::cpu {
namespace {

using namespace std::chrono_literals;

// A thread that waits for a stage keeps its core, then offers it to others, and then sleeps. A busy process that is
// offered the core keeps it for milliseconds, so the first outlasts the usual wait for a stage's last item, unless the
// thread that has that item may be waiting for this core.
constexpr auto kSpin = 100us;
constexpr auto kCrowdedSpin = 20us;
constexpr auto kYield = 2000us;
// While a reply is generated, the next step comes sooner than a sleeping core could wake.
constexpr auto kIdle = 500us;

// Stays awake for a while, calling `pass` between looks. Returns whether `ready` came true.
template <typename Ready, typename Pass>
bool linger(std::chrono::microseconds limit, Ready ready, Pass pass) {
  if (ready()) return true;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    pass();
  }
  return true;
}

void offer_core() { std::this_thread::yield(); }

}  // namespace

ThreadPool::ThreadPool(std::vector<Team> teams, size_t processors)
    : teams_(std::move(teams)), spin_(size() > processors ? kCrowdedSpin : kSpin) {
  threads_.reserve(size());
  try {
    start_without_signals([&] {
      for (const Team& team : teams_) {
        while (threads_.size() < team.end) threads_.emplace_back(&Worker::serve, Worker(*this, threads_.size(), team));
      }
    });
  } catch (const std::exception& error) {
    stop();
    fail(SF_ERROR_DEVICE, "{} threads could not be started: {}", size(), error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::start(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    job_ = std::move(job);
    stages_ended_ = 0;
    presence_ = {.job = presence_.load().job + 1, .workers = 0, .is_open = 1};
  }
  started_.notify_all();
  stage_ended_.notify_all();
}

bool ThreadPool::wait(std::chrono::milliseconds limit) {
  const auto is_over = [&] {
    const Presence presence = presence_;
    return presence.is_open == 0 && presence.workers == 0;
  };
  std::unique_lock lock(mutex_);
  if (!ended_.wait_for(lock, limit, is_over)) return false;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return true;
}

void ThreadPool::run(Job job) {
  start(std::move(job));
  while (!wait(1h)) {
  }
}

void ThreadPool::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  started_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::Worker::serve() {
  prepare_thread();
  keep_thread_on(team_.processors);
  const auto has_news = [&] { return pool_.presence_.load().job != job_; };
  while (true) {
    if (!linger(kIdle, has_news, offer_core)) {
      std::unique_lock lock(pool_.mutex_);
      pool_.started_.wait(lock, [&] { return pool_.stopping_ || has_news(); });
      if (pool_.stopping_) return;
    }
    job_ = pool_.presence_.load().job;
    if (!join()) continue;
    try {
      const Job job = pool_.job_;  // The pool's may be replaced while this thread has stepped out.
      job(*this);
    } catch (...) {
      const std::scoped_lock lock(pool_.mutex_);
      pool_.failure_ = std::current_exception();
    }
    if (is_in_job_) leave(true);
  }
}

bool ThreadPool::Worker::join() {
  for (Presence seen = pool_.presence_; !is_in_job_ && seen.job == job_ && seen.is_open != 0;) {
    is_in_job_ = pool_.presence_.compare_exchange_weak(seen, {job_, static_cast<uint16_t>(seen.workers + 1), 1});
  }
  return is_in_job_;
}

void ThreadPool::Worker::leave(bool closes) {
  is_in_job_ = false;
  Presence seen = pool_.presence_;
  Presence left{};
  do {
    left = {job_, static_cast<uint16_t>(seen.workers - 1), closes ? uint16_t{0} : seen.is_open};
  } while (!pool_.presence_.compare_exchange_weak(seen, left));
  if (left.is_open == 0 && left.workers == 0) pool_.wake(pool_.ended_);
}

void ThreadPool::Worker::end_stage() {
  ++pool_.stages_ended_;
  if (pool_.stage_sleepers_ > 0) pool_.wake(pool_.stage_ended_);
}

bool ThreadPool::Worker::await_stages(size_t count) {
  const auto has_ended = [&] { return pool_.stages_ended_ >= count; };
  if (linger(pool_.spin_, has_ended, keep_core)) return true;

  leave(false);
  const auto may_go_on = [&] { return has_ended() || pool_.presence_.load().job != job_; };
  if (!linger(kYield, may_go_on, offer_core)) {
    std::unique_lock lock(pool_.mutex_);
    ++pool_.stage_sleepers_;
    pool_.stage_ended_.wait(lock, may_go_on);
    --pool_.stage_sleepers_;
  }
  return join();
}

// Taking the mutex lets a thread that has just found no reason to stay awake fall asleep first.
void ThreadPool::wake(std::condition_variable& sleepers) {
  {
    const std::scoped_lock lock(mutex_);
  }
  sleepers.notify_all();
}

}  // namespace surefoot::cpu
