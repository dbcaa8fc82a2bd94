#include "decoders/windows/media_thread.h"

#include <chrono>
#include <utility>

#include "base/error.h"
#include "decoders/windows/com.h"

namespace surefoot::decoder {

MediaThread::MediaThread() {
  HRESULT code = S_OK;
  run([&] {
    code = CoInitializeEx(nullptr, COINIT_MULTITHREADED);
    has_com_ = SUCCEEDED(code);
    // Starts are counted, so the app's own use of it goes on undisturbed.
    if (has_com_) code = MFStartup(MF_VERSION, MFSTARTUP_NOSOCKET);
    has_media_foundation_ = SUCCEEDED(code);
  });
  if (has_media_foundation_) return;
  stop();
  fail(SF_ERROR_DEVICE, "Media Foundation does not start (error {:#x})", static_cast<uint32_t>(code));
}

MediaThread::~MediaThread() { stop(); }

bool MediaThread::run(std::function<void()> action, const std::function<bool()>& keeps_waiting) {
  std::unique_lock lock(mutex_);
  action_ = std::move(action);
  changed_.notify_all();
  while (!changed_.wait_for(lock, std::chrono::seconds(1), [&] { return !action_; })) {
    if (!keeps_waiting()) return false;
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return true;
}

void MediaThread::serve() {
  std::unique_lock lock(mutex_);
  while (!is_stopping_) {
    changed_.wait(lock, [&] { return action_ != nullptr; });
    lock.unlock();
    try {
      action_();
    } catch (...) {
      failure_ = std::current_exception();
    }
    lock.lock();
    action_ = nullptr;
    changed_.notify_all();
  }
}

void MediaThread::stop() {
  run([this] {
    if (has_media_foundation_) MFShutdown();
    if (has_com_) CoUninitialize();
    is_stopping_ = true;
  });
  thread_.join();
}

}  // namespace surefoot::decoder
