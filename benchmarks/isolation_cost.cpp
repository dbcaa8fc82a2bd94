// What the worker adds to a step. It runs the same steps on the reference back end in this process and in a worker, in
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

// A step with `logits` results, which a product of two squares makes as long as is wanted.
class Step {
 public:
  Step(Backend& backend, uint32_t logits, uint32_t side) : device_(backend.open(0, {.threads = 1})), logits_(logits) {
    Graph graph;
    const ValueId x = graph.input("x", logits);
    result_ = graph.gate("gate", x, x);
    graph.keep(result_);
    const ValueId square = graph.tensor("square", Shape().with_matrix(side, side), Format::kF32);
    graph.keep(graph.matmul("product", square, square, 0));
    program_ = device_->compile(graph.view(), {.cache = SFP_NONE, .max_rows = 1, .max_outputs = 1});
    device_->write(program_, x, logits_);
    device_->write(program_, square, std::vector<float>(size_t{side} * side));
  }

  // Less the kernels' own time, which varies by more than is to be measured.
  double overhead() {
    const auto start = std::chrono::steady_clock::now();
    device_->run(program_, {{0}, {{.rows = 1}}, {}, {0}, true});
    while (!device_->wait(std::chrono::milliseconds(20))) {
    }
    device_->read(program_, result_, logits_);
    Microseconds time = std::chrono::steady_clock::now() - start;
    for (const sfp_timing& kernel : device_->timings()) time -= std::chrono::nanoseconds(kernel.duration_ns);
    return time.count();
  }

 private:
  std::unique_ptr<Device> device_;
  std::vector<float> logits_;
  ValueId result_;
  sfp_id program_;
};

void compare(const std::filesystem::path& module) {
  constexpr size_t kPairs = 301;
  for (const uint32_t logits : {32000, 128256}) {
    for (const uint32_t side : {1, 160}) {
      Step here(*load_module(module), logits, side);
      Step apart(*worker::isolated_backend({module, {}, std::chrono::seconds(10)}), logits, side);
      std::vector<double> added(kPairs);
      for (double& each : added) {
        // The first of each two wakes its threads, as the token before would have.
        here.overhead();
        each = -here.overhead();
        apart.overhead();
        each += apart.overhead();
      }
      std::ranges::sort(added);
      std::printf("%6u logits, %s step: the worker adds %.0f us (quartiles %.0f and %.0f)\n", logits,
                  side == 1 ? "short" : "long", added[kPairs / 2], added[kPairs / 4], added[3 * kPairs / 4]);
    }
  }
}

}  // namespace
}  // namespace surefoot

int main(int count, char** words) {
  using namespace surefoot;
  const auto run = [&] {
    if (count != 2) fail(SF_ERROR_ARGUMENT, "usage: isolation_cost MODULE-FOLDER");
    compare(std::filesystem::absolute(words[1]) / module_file_name("reference"));
  };
  return guarded(run, [](const char* message) { std::fprintf(stderr, "%s\n", message); }) == SF_OK ? 0 : 1;
}
