// A machine with a mock GPU, in this process. It computes as the reference does, and the reference takes the CPU's
// share, so every split and every failover must give the very same logits.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <map>

#include "api/tiny_model.h"
#include "runtime/sequence.h"
#include "selection/mock_gpu.h"
#include "selection/placement.h"
#include "support/support.h"

namespace surefoot::test {

using Lines = std::vector<std::string>;

class MockMachine : public testing::Test {
 protected:
  MockMachine() {
    for (const char* name : {"reference", "cpu-baseline"}) {
      std::filesystem::copy(module_folder() / module_file_name(name), folder.path());
    }
    gpu = add_mock("vulkan");
    request.device = named("vulkan,reference", false);
    request.examines = false;
    gpu->devices = {{.name = "Mock", .driver = "mock 1.0", .kind = SFP_DEVICE_DISCRETE, .free_bytes = 1 << 30}};
  }

  // As the module of this name.
  MockGpu* add_mock(const char* name) {
    std::filesystem::copy(SUREFOOT_MOCK_GPU, folder.path() / module_file_name(name));
    return reinterpret_cast<MockGpuEntry>(
        libraries.emplace_back(folder.path() / module_file_name(name)).symbol("sfp_mock_gpu"))();
  }

  [[nodiscard]] DeviceRequest named(const char* order, bool strict) const {
    return {.order = order,
            .strict = strict,
            .threads = 1,
            .module_folder = folder.path(),
            .in_process = true,
            .cache = folder.path() / "cache"};
  }

  [[nodiscard]] std::shared_ptr<const Network> model(bool tied) const {
    const std::string name = tied ? "tied.gguf" : "model.gguf";
    return std::make_shared<Network>(
        build_network(open_checkpoint(folder.write(name, random_model(4, tied).bytes())), {}));
  }

  Events listener() {
    const auto hear = [](void* test, const sf_event* event) {
      auto& self = *static_cast<MockMachine*>(test);
      self.reasons[event->code] += event->reason;
      const std::string_view kind = event->kind;
      if (kind != "chosen" && kind != "placed") self.events.push_back(formatted("{} {}", event->kind, event->code));
    };
    return {hear, this};
  }

  std::shared_ptr<Executor> load(Control control = {}) {
    events.clear();
    reasons.clear();
    control.events = listener();
    return std::make_shared<Executor>(place(network, request, control));
  }

  [[nodiscard]] std::shared_ptr<Executor> load_unsplit() const {
    return std::make_shared<Executor>(place(network, {named("reference", true)}, {}));
  }

  // Under strict, with only the GPU named.
  std::string strict_error() {
    const DeviceRequest lenient = std::exchange(request.device, named("vulkan", true));
    std::string message = error_of(SF_ERROR_DEVICE, [&] { load(); });
    request.device = lenient;
    return message;
  }

  static std::vector<Token> counting(size_t count) {
    std::vector<Token> tokens(count);
    for (size_t i = 0; i < count; ++i) tokens[i] = static_cast<Token>(i * 7 % kTinyTokens);
    return tokens;
  }

  std::vector<float> logits_of(Sequence& sequence, const std::vector<Token>& tokens, size_t rows = 1) {
    std::vector<float> logits(rows * kTinyTokens);
    sequence.evaluate(tokens, logits, {.events = listener()});
    return logits;
  }

  // A prompt with three outputs, and then a decoded token.
  std::vector<float> run(const std::shared_ptr<Executor>& executor, size_t prompt = 6) {
    Sequence sequence(executor);
    std::vector<float> logits = logits_of(sequence, counting(prompt), 3);
    std::ranges::copy(logits_of(sequence, counting(prompt + 1)), std::back_inserter(logits));
    return logits;
  }

  [[nodiscard]] bool heard(const std::string& line) const { return std::ranges::count(events, line) > 0; }

  [[nodiscard]] bool said(const std::string& code, std::string_view part) {
    return reasons[code].find(part) != std::string::npos;
  }

  ScratchFolder folder;
  std::list<Library> libraries;
  MockGpu* gpu;
  std::shared_ptr<const Network> network = model(false);
  PlacementRequest request;
  Lines events;  // All but "chosen" and "placed".
  std::map<std::string, std::string> reasons;
};

}  // namespace surefoot::test
