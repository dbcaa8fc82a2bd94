#include "cpu/thread_pool.h"

#include <emmintrin.h>

#include <utility>

#include "base/error.h"
#include "base/process.h"
#include "cpu/kernels/kernels.h"

namespace surefoot::cpu {
namespace {

using namespace std::chrono_literals;

// Stays awake for a moment, offering the core to any thread that wants it. Returns whether `ready` came true.
template <typename Ready>
bool linger(std::chrono::microseconds limit, Ready ready) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

ThreadPool::ThreadPool(size_t threads) {
  threads_.reserve(threads);
  try {
    start_without_signals([&] {
      while (threads_.size() < threads) threads_.emplace_back(&ThreadPool::serve, this, threads_.size());
    });
  } catch (const std::exception& error) {
    stop();
    fail(SF_ERROR_DEVICE, "{} threads could not be started: {}", threads, error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::start(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    job_ = std::move(job);
    open_ = true;
    ++jobs_started_;
  }
  started_.notify_all();
}

bool ThreadPool::wait(std::chrono::milliseconds limit) {
  std::unique_lock lock(mutex_);
  if (!ended_.wait_for(lock, limit, [&] { return !open_ && working_ == 0; })) return false;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return true;
}

void ThreadPool::run(Job job) {
  start(std::move(job));
  while (!wait(1h)) {
  }
}

void ThreadPool::serve(size_t thread) {
  prepare_thread();
  uint64_t seen = 0;
  while (true) {
    // While a reply is generated, the next step comes sooner than a sleeping core could wake.
    linger(500us, [&] { return jobs_started_.load(std::memory_order_relaxed) != seen; });
    std::unique_lock lock(mutex_);
    started_.wait(lock, [&] { return stopping_ || jobs_started_ != seen; });
    if (stopping_) return;
    seen = jobs_started_;
    if (!open_) continue;

    ++working_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      job_(thread);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) failure_ = std::exchange(failure, nullptr);
    open_ = false;
    const bool last = --working_ == 0;
    lock.unlock();
    if (last) ended_.notify_all();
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

void await(const std::atomic<size_t>& counter, size_t target) {
  const auto ready = [&] { return counter.load(std::memory_order_acquire) >= target; };
  for (int spins = 0; spins < 512; ++spins) {
    if (ready()) return;
    _mm_pause();
  }
  if (linger(2ms, ready)) return;
  while (!ready()) std::this_thread::sleep_for(100us);  // The other thread has lost its core.
}

}  // namespace surefoot::cpu
