#include "base/process.h"

#include "base/windows/system.h"

namespace surefoot {

uint64_t process_id() { return GetCurrentProcessId(); }

// Windows delivers no signal to a running thread.
void start_without_signals(const std::function<void()>& start) { start(); }

}  // namespace surefoot
