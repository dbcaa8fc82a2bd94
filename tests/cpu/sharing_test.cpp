// How the CPU's threads share work. Slow and absent threads are played out in steps, so no test reads a clock.
#include <gmock/gmock.h>

#include <algorithm>
#include <condition_variable>
#include <latch>
#include <limits>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "cpu/kernels/kernels.h"
#include "cpu/schedule.h"

namespace surefoot::cpu {

void prepare_thread() {}

namespace {

using testing::Each;
using testing::ElementsAre;

std::vector<size_t> items_taken(Shares& shares, size_t items, size_t thread, const Team& team, size_t earlier = 0) {
  std::vector<size_t> taken;
  shares.take({std::span(&items, 1), earlier}, thread, team,
              [&](size_t /*task*/, size_t item) { taken.push_back(item); });
  return taken;
}

TEST(Shares, GiveAThreadItsOwnStretchThenItsTeamsThenTheRest) {
  Shares shares(4);
  EXPECT_THAT(items_taken(shares, 8, 3, {.first = 2, .end = 4}), ElementsAre(6, 7, 4, 5, 2, 3, 0, 1));
  EXPECT_THAT(items_taken(shares, 8, 0, {.first = 0, .end = 2}), ElementsAre());
}

TEST(Shares, LeaveNothingForAThreadThatIsStagesBehind) {
  const Team team{.end = 3};
  Shares shares(3);
  EXPECT_EQ(items_taken(shares, 7, 0, team).size(), 7U);
  EXPECT_THAT(items_taken(shares, 1, 0, team, 7), ElementsAre(0));
  EXPECT_THAT(items_taken(shares, 7, 1, team), ElementsAre());
  EXPECT_THAT(items_taken(shares, 1, 1, team, 7), ElementsAre());
  EXPECT_THAT(items_taken(shares, 3, 1, team, 8), ElementsAre(1, 2, 0));
}

// The ticks that a stage lasts if an item takes each thread so many. Only the thread that is furthest behind runs.
size_t ticks_for(size_t items, const std::vector<size_t>& costs) {
  Shares shares(costs.size());
  std::mutex mutex;
  std::condition_variable moved;
  std::vector<size_t> clocks(costs.size());
  size_t last_end = 0;
  const auto play = [&](size_t thread) {
    const auto is_due = [&] { return &*std::ranges::min_element(clocks) == &clocks[thread]; };
    std::unique_lock lock(mutex);
    moved.wait(lock, is_due);
    shares.take({std::span(&items, 1)}, thread, {.end = costs.size()}, [&](size_t /*task*/, size_t /*item*/) {
      last_end = std::max(last_end, clocks[thread] += costs[thread]);
      moved.notify_all();
      moved.wait(lock, is_due);
    });
    clocks[thread] = std::numeric_limits<size_t>::max();
    moved.notify_all();
  };
  std::vector<std::thread> threads(costs.size());
  for (size_t thread = 0; thread < costs.size(); ++thread) threads[thread] = std::thread(play, thread);
  for (std::thread& thread : threads) thread.join();
  return last_end;
}

TEST(Shares, LetASlowThreadHelp) {
  EXPECT_EQ(ticks_for(64, {1}), 64U);
  EXPECT_EQ(ticks_for(64, {1, 3}), 48U);
  EXPECT_EQ(ticks_for(64, {3, 1}), 48U);

  std::vector<size_t> cores(8, 1);
  EXPECT_EQ(ticks_for(240, cores), 30U);
  cores.resize(24, 3);
  EXPECT_EQ(ticks_for(240, cores), 18U);
}

TEST(Shares, LoseAtMostOneItemsTimeToASlowThread) {
  for (size_t items = 1; items <= 40; ++items) {
    EXPECT_LE(ticks_for(items, {1, 1, 1, 3}), ticks_for(items, {1, 1, 1}) + 2) << items;
  }
}

// Each stage has two tasks that add to the numbers of the stage before, taken in reverse. Some have no items.
class Relay {
 public:
  static constexpr size_t kStages = 12;
  static constexpr size_t kItems = 21;

  explicit Relay(size_t threads) {
    Buffer* previous = nullptr;
    for (size_t stage = 0; stage < kStages; ++stage) {
      Buffer* next = &schedule.add_buffer(kItems * sizeof(size_t));
      schedule.add({.reads = {previous}, .writes = {&schedule.add_buffer(1)}, .plan = [] { return size_t{0}; }});
      schedule.add({.reads = {previous},
                    .writes = {&schedule.add_buffer(1)},
                    .plan = [stage] { return stage % 3; },
                    .run = [this](size_t /*item*/, std::byte* /*scratch*/) { ++side_items; }});
      schedule.add({.reads = {previous},
                    .writes = {next},
                    .plan = [] { return kItems; },
                    .run =
                        [this, previous, next](size_t item, std::byte* /*scratch*/) {
                          on_item();
                          numbers(*next)[item] =
                              1 + (previous == nullptr ? seed : numbers(*previous)[kItems - 1 - item]);
                        }});
      previous = next;
    }
    result_ = previous;
    result_->is_result = true;
    schedule.finish(threads);
  }

  [[nodiscard]] std::vector<size_t> result() const { return {numbers(*result_), numbers(*result_) + kItems}; }

  Schedule schedule;
  size_t seed = 0;
  std::function<void()> on_item = [] {};
  std::atomic<size_t> side_items = 0;
  std::atomic<bool> abandoned = false;

 private:
  static size_t* numbers(const Buffer& buffer) { return reinterpret_cast<size_t*>(buffer.data); }

  Buffer* result_ = nullptr;
};

TEST(Schedule, RunsEachItemOnceAndInItsStageWhateverTheThreads) {
  const std::vector<std::vector<Team>> layouts = {
      {{.end = 1}}, {{.end = 2}}, {{.end = 32}}, {{.end = 2}, {.first = 2, .end = 3}, {.first = 3, .end = 6}}};
  for (const std::vector<Team>& teams : layouts) {
    ThreadPool pool(teams, processors_in(usable_cores()));
    Relay relay(pool.size());
    std::atomic<size_t> items = 0;
    relay.on_item = [&] {
      // Now and then a thread is away for so long that the others step out of the job and fall asleep.
      if (++items % 601 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(4));
    };
    for (relay.seed = 0; relay.seed < 40; ++relay.seed) {
      relay.schedule.plan(relay.seed % 4 == 0);
      pool.run([&](ThreadPool::Worker& worker) { relay.schedule.work(worker, relay.abandoned); });
      ASSERT_THAT(relay.result(), Each(relay.seed + Relay::kStages));
    }
    EXPECT_EQ(items, 40 * Relay::kStages * Relay::kItems);
    EXPECT_EQ(relay.side_items, 40 * Relay::kStages);
  }
}

TEST(Schedule, WaitsOnlyForTheItemInAStalledThreadsHands) {
  ThreadPool pool({Team{.end = 3}}, 2);
  Relay relay(pool.size());
  std::atomic<size_t> items = 0;
  std::latch others_begun(Relay::kItems - 1);
  relay.on_item = [&] {
    const size_t earlier = items++;
    if (earlier == 0) {
      others_begun.wait();
      EXPECT_EQ(items, Relay::kItems);
    } else if (earlier < Relay::kItems) {
      others_begun.count_down();
    }
  };
  relay.schedule.plan(false);
  pool.run([&](ThreadPool::Worker& worker) { relay.schedule.work(worker, relay.abandoned); });
  EXPECT_THAT(relay.result(), Each(Relay::kStages));
}

TEST(Schedule, SkipsWhatIsLeftOfAnAbandonedStep) {
  ThreadPool pool({Team{.end = 4}}, 2);
  Relay relay(pool.size());
  std::atomic<size_t> items = 0;
  relay.on_item = [&] {
    ++items;
    relay.abandoned = true;
  };
  relay.schedule.plan(false);
  pool.run([&](ThreadPool::Worker& worker) { relay.schedule.work(worker, relay.abandoned); });
  EXPECT_LE(items, pool.size());
}

TEST(ThreadPool, PassesOnAJobsFailureAndTakesTheNext) {
  ThreadPool pool({Team{.end = 3}}, 2);
  EXPECT_THROW(pool.run([](ThreadPool::Worker& /*worker*/) { throw std::runtime_error("unreadable"); }),
               std::runtime_error);
  std::atomic<bool> has_run = false;
  pool.run([&](ThreadPool::Worker& /*worker*/) { has_run = true; });
  EXPECT_TRUE(has_run);
}

}  // namespace
}  // namespace surefoot::cpu
