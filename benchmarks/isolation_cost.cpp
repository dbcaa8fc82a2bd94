// What the worker adds to a step. It runs the same steps on idle_gpu.cpp in this process and in a worker, in
// alternation: isolation_cost MODULE-FOLDER

#include <algorithm>
#include <cstdio>

#include "base/guard.h"
#include "base/library.h"
#include "devices/module.h"
#include "devices/worker/proxy.h"

namespace surefoot {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

class Network {
 public:
  Network(Backend& backend, uint32_t logits) : device_(backend.open(0, {.threads = 1})), logits_(logits) {
    device_->write(0, {}, logits_);
  }

  // The median over a short reply of what a step takes besides the device's own time.
  double overhead(int32_t step_microseconds) {
    std::vector<double> times(15);
    for (double& each : times) {
      const auto start = std::chrono::steady_clock::now();
      device_->run(0, {{step_microseconds}, {{.rows = 1}}, {}, {0}});
      while (!device_->wait(std::chrono::milliseconds(20))) {
      }
      device_->read(0, {}, logits_);
      const Microseconds time = std::chrono::steady_clock::now() - start;
      each = time.count() - (static_cast<double>(device_->timings().at(0).duration_ns) / 1000);
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

 private:
  std::unique_ptr<Device> device_;
  std::vector<float> logits_;
};

void compare(const std::filesystem::path& module) {
  constexpr size_t kPairs = 21;
  for (const uint32_t logits : {32000, 128256}) {
    for (const int32_t milliseconds : {1, 10}) {
      Network here(*load_module(module), logits);
      Network apart(*worker::isolated_backend({module, {}, std::chrono::seconds(10)}), logits);
      std::vector<double> added(kPairs);
      for (double& each : added) {
        each = apart.overhead(1000 * milliseconds);
        each -= here.overhead(1000 * milliseconds);
      }
      std::ranges::sort(added);
      std::printf("%6u logits, %2d ms a step: the worker adds %.0f us (quartiles %.0f and %.0f)\n", logits,
                  milliseconds, added[kPairs / 2], added[kPairs / 4], added[3 * kPairs / 4]);
    }
  }
}

}  // namespace
}  // namespace surefoot

int main(int count, char** words) {
  using namespace surefoot;
  const auto run = [&] {
    if (count != 2) fail(SF_ERROR_ARGUMENT, "usage: isolation_cost MODULE-FOLDER");
    compare(std::filesystem::absolute(words[1]) / module_file_name("idle"));
  };
  return guarded(run, [](const char* message) { std::fprintf(stderr, "%s\n", message); }) == SF_OK ? 0 : 1;
}
