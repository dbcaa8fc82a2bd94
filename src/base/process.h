// Living inside someone else's process.
#pragma once

#include <cstdint>
#include <functional>

namespace surefoot {

// It differs in a forked child, which has none of its parent's threads.
uint64_t process_id();

// Threads that `start` starts take none of the process's signals, which are the host's to handle.
void start_without_signals(const std::function<void()>& start);

}  // namespace surefoot
