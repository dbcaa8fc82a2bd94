// Threads that work on one job at a time, and sleep when there is none.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace surefoot::cpu {

class ThreadPool {
 public:
  // Each thread that wakes in time calls the job once, with its own number. The job shares out its own work, and must
  // not return while any is left to take: it is over when the first call has returned and the others have followed.
  using Job = std::function<void(size_t thread)>;

  explicit ThreadPool(size_t threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] size_t size() const { return threads_.size(); }

  void start(Job job);
  // False if the time is up first. Rethrows what the job threw.
  bool wait(std::chrono::milliseconds limit);
  void run(Job job);

 private:
  void serve(size_t thread);
  void stop();

  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable ended_;
  Job job_;
  std::atomic<uint64_t> jobs_started_ = 0;
  bool open_ = false;  // Threads may still join the job.
  bool stopping_ = false;
  size_t working_ = 0;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

// Waits for another thread to bring `counter` up to `target`. It spins at first, and then makes way for other threads.
void await(const std::atomic<size_t>& counter, size_t target);

}  // namespace surefoot::cpu
