#include "base/process.h"

#include "base/windows/system.h"

namespace surefoot {

uint64_t process_id() { return GetCurrentProcessId(); }

bool is_running(uint64_t process) {
  HANDLE handle = OpenProcess(SYNCHRONIZE, FALSE, static_cast<DWORD>(process));
  if (handle == nullptr) return GetLastError() == ERROR_ACCESS_DENIED;
  const bool runs = WaitForSingleObject(handle, 0) == WAIT_TIMEOUT;
  CloseHandle(handle);
  return runs;
}

// Windows delivers no signal to a running thread.
void start_without_signals(const std::function<void()>& start) { start(); }

}  // namespace surefoot
