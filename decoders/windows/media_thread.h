// A thread on which COM and Media Foundation are started. The app's own threads may be in any apartment or in none, may
// differ from call to call, and are not ours to change.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace surefoot::decoder {

class MediaThread {
 public:
  // Fails with SF_ERROR_DEVICE where Media Foundation does not start.
  MediaThread();
  ~MediaThread();
  MediaThread(const MediaThread&) = delete;
  MediaThread& operator=(const MediaThread&) = delete;

  // Waits for it, and passes on what it throws. One caller at a time. `keeps_waiting` is asked once a second. If that
  // says no, so does this, and neither this object nor anything that the action uses may ever be destroyed.
  bool run(std::function<void()> action, const std::function<bool()>& keeps_waiting = [] { return true; });

 private:
  void serve();
  void stop();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> action_;  // Until it has run.
  std::exception_ptr failure_;
  bool is_stopping_ = false;
  bool has_com_ = false;
  bool has_media_foundation_ = false;
  std::thread thread_{&MediaThread::serve, this};
};

}  // namespace surefoot::decoder
