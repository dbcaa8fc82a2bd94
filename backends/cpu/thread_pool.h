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

#include "base/topology.h"

namespace surefoot::cpu {

class ThreadPool {
 public:
  // A thread, as the job that it is in sees it.
  class Worker {
   public:
    [[nodiscard]] size_t index() const { return index_; }
    [[nodiscard]] const Team& team() const { return team_; }

    // A job may go in stages. Whoever finishes a stage's work ends it, once, and the others wait for that.
    void end_stage();
    // Waits until so many have ended. A thread that gives up its core meanwhile steps out of the job, which can then
    // end without it. If it has, this is false, and the caller must return without touching anything of the job's.
    [[nodiscard]] bool await_stages(size_t count);

   private:
    friend class ThreadPool;
    Worker(ThreadPool& pool, size_t index, const Team& team) : pool_(pool), index_(index), team_(team) {}

    void serve();
    bool join();
    void leave(bool closes);

    ThreadPool& pool_;
    size_t index_;
    const Team& team_;
    uint32_t job_ = 0;  // The number of the latest that it has seen.
    bool is_in_job_ = false;
  };

  // Each thread that wakes in time calls the job once. The job shares out its own work, and must not return while any
  // is left to take: it is over when the first call has returned and the others have followed.
  using Job = std::function<void(Worker& worker)>;

  // `processors` are the logical ones that its threads may run on.
  ThreadPool(std::vector<Team> teams, size_t processors);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] size_t size() const { return teams_.back().end; }
  [[nodiscard]] const std::vector<Team>& teams() const { return teams_; }

  void start(Job job);
  // False if the time is up first. Rethrows what the job threw.
  bool wait(std::chrono::milliseconds limit);
  void run(Job job);

 private:
  struct Presence {
    uint32_t job;
    uint16_t workers;
    uint16_t is_open;  // Threads may still join.
  };

  void stop();
  void wake(std::condition_variable& sleepers);

  std::vector<Team> teams_;
  std::chrono::microseconds spin_;
  Job job_;
  alignas(64) std::atomic<Presence> presence_ = Presence{};
  alignas(64) std::atomic<size_t> stages_ended_ = 0;
  std::atomic<size_t> stage_sleepers_ = 0;
  alignas(64) std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable stage_ended_;
  std::condition_variable ended_;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

}  // namespace surefoot::cpu
