// Which thread takes which item.
//
// Each task's items are cut into one stretch for each thread. A thread goes through its own in order, so it reads
// memory in long streams, and from its own NUMA node. Then it takes what others have not reached, an item at a time
// and from its own team first. So a thread that is slow or absent holds up only the item in its hands.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <span>
#include <vector>

#include "base/topology.h"

namespace surefoot::cpu {

// Where a thread's own stretch of `items` begins, and so where that of the thread before it ends.
constexpr size_t stretch_start(size_t items, size_t thread, size_t threads) { return items * thread / threads; }

// Serves one stage after another. A thread may fall behind by any number of stages, and finds nothing left in those.
class Shares {
 public:
  explicit Shares(size_t threads = 0) : cursors_(threads) {}

  // Before the first stage, while no thread is taking.
  void reset() {
    for (Cursor& cursor : cursors_) cursor.next.store(0, std::memory_order_relaxed);
  }

  struct Stage {
    std::span<const size_t> counts;  // The items of each task.
    size_t earlier = 0;              // The items of all the stages before it.
  };

  // Calls `run(task, item)` for each item that this thread gets, until none is left. Returns how many that were.
  template <typename Run>
  size_t take(Stage stage, size_t thread, const Team& team, Run run) {
    const size_t threads = cursors_.size();
    const size_t mates = team.end - team.first;
    size_t taken = 0;
    // Each thread starts with another neighbour, so that they do not all come to the same stretch.
    for (size_t turn = thread - team.first; turn < thread - team.first + threads; ++turn) {
      const bool is_mate = turn < thread - team.first + mates;
      const size_t owner = is_mate ? team.first + (turn % mates) : (team.end + (turn % (threads - mates))) % threads;
      taken += take_from(stage, owner, run);
    }
    return taken;
  }

 private:
  // A place in its thread's stretches of a stage's tasks, laid end to end from `Stage::earlier` on. It only rises.
  struct Cursor {
    alignas(64) std::atomic<size_t> next = 0;
  };

  template <typename Run>
  size_t take_from(Stage stage, size_t owner, Run& run) {
    std::atomic<size_t>& next = cursors_[owner].next;
    size_t taken = 0;
    size_t end = stage.earlier;
    for (size_t task = 0; task < stage.counts.size(); ++task) {
      const size_t first = stretch_start(stage.counts[task], owner, cursors_.size());
      const size_t begin = end;
      end += stretch_start(stage.counts[task], owner + 1, cursors_.size()) - first;
      if (begin == end) continue;
      for (size_t seen = next.load(std::memory_order_relaxed); seen < end;) {
        const size_t place = std::max(seen, begin);
        if (!next.compare_exchange_weak(seen, place + 1, std::memory_order_relaxed)) continue;
        run(task, first + (place - begin));
        ++taken;
        seen = next.load(std::memory_order_relaxed);
      }
    }
    return taken;
  }

  std::vector<Cursor> cursors_;
};

}  // namespace surefoot::cpu
