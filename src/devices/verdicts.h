// What has been learnt about drivers and devices, kept between runs in verdicts.json, which docs/choosing.md describes.
// It is only a cache: a file that is damaged, unwritable or being written by another process does no harm.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "devices/device.h"

namespace surefoot {

// Seconds since 1970.
int64_t time_now();

struct Setback {
  std::string code;
  std::string reason;
  int64_t time = 0;
  uint32_t repeats = 0;
  double timeout = 0;       // The seconds of SUREFOOT_GPU_TIMEOUT then.
  bool is_excused = false;  // A crash that may have been chance.

  // Follows `earlier`, if there was one lately.
  static Setback after(const std::optional<Setback>& earlier, std::string code, std::string reason);

  // Whether it is worth another try. A crash and wrong results never are, and for the rest the pause grows.
  [[nodiscard]] bool is_due() const;
  // A hang must not hold the app up again, unless it `waits`, having nothing else to run on, or has more patience now.
  enum class Retry { kNotYet, kInBackground, kNow };
  [[nodiscard]] Retry retry(bool waits) const;
  [[nodiscard]] bool lasts() const { return (code == "crashed" && !is_excused) || code == "wrong_results"; }
  [[nodiscard]] DeviceFailure recalled() const;
};

// In tokens a second, for the whole model on one device.
struct Speed {
  double prefill = 0;  // 0 if decode was so slow that it was not measured.
  double decode = 0;
};

// About a driver, or about a device and a model's shapes.
struct Memo {
  std::optional<Setback> setback;
  int64_t time = 0;  // When the devices were listed, or the speed was measured.

  std::string hardware;  // The stamp at that listing.
  std::optional<std::vector<sfp_device_info>> devices;
  std::string start_fault;   // Why it has none, if it gave an error.
  std::string layers_fault;  // Why the driver must start without implicit layers, if it must.

  bool kernels_passed = false;
  uint64_t program_bytes = 0;  // The weights of the largest share whose programs passed.
  uint32_t features_off = 0;
  std::string features_fault;
  std::optional<Speed> speed;
};

class Verdicts {
 public:
  // With an empty `folder`, or where the file cannot be written, they last as long as the process.
  explicit Verdicts(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // `subject` is all that a verdict depends on, beside the library's version.
  static std::string key_for(std::string_view subject);

  [[nodiscard]] Memo recall(const std::string& key) const;
  void remember(const std::string& key, const Memo& memo) const;
  // Fails with SF_ERROR_IO if the file cannot be removed.
  void forget_all() const;

 private:
  std::filesystem::path folder_;
};

// Its size and time of change, or nothing.
std::string stamp_of(const std::filesystem::path& file);

}  // namespace surefoot
