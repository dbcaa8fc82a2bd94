// surefoot-worker: loads one back end, and makes the calls that the library's proxy sends it.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>

#include "base/guard.h"
#include "base/path.h"
#include "devices/module.h"
#include "devices/worker/channel.h"
#include "quant/weight_reader.h"

namespace surefoot::worker {
namespace {

class Server {
 public:
  [[noreturn]] void serve() {
    channel_.signals().has_started = 1;
    for (;;) {
      await();
      Reader request = channel_.receive();
      channel_.put(sf_status{SF_OK});
      std::string reason;
      const sf_status status = guarded([&] { answer(request); }, [&](const char* message) { reason = message; });
      if (status != SF_OK) {
        channel_.discard();
        channel_.put(status);
        channel_.put_text(reason);
      }
      texts_.clear();
      channel_.send();
    }
  }

 private:
  // Drivers are known to crash in the handlers that `exit` runs.
  void await() {
    for (;;) {
      const Channel::Arrival arrival = channel_.poll(std::chrono::hours(1));
      if (arrival == Channel::Arrival::kArrived) return;
      if (arrival == Channel::Arrival::kPeerEnded) std::_Exit(0);
    }
  }

  const char* text_in(Reader& request) { return texts_.emplace_back(request.text()).c_str(); }

  sfp_weight weight_in(Reader& request) {
    auto weight = request.value<sfp_weight>();
    for (const char** path : paths_in(weight)) {
      if (*path != nullptr) *path = text_in(request);
    }
    return weight;
  }

  sfp_graph graph_in(Reader& request) {
    const auto ops = request.array<sfp_op>();
    const auto layers = request.array<sfp_cache_layer>();
    const auto constants = request.array<float>();
    weights_.resize(request.value<uint32_t>());
    for (sfp_weight& weight : weights_) weight = weight_in(request);
    const auto count = [](const auto& items) { return static_cast<uint32_t>(items.size()); };
    return {ops.data(), weights_.data(), layers.data(), constants.data(),
            count(ops), count(weights_), count(layers), count(constants)};
  }

  void list(Reader& request) {
    if (request.value<uint32_t>() != kProtocol) {
      fail(SF_ERROR_INTERNAL, "surefoot-worker belongs to another version of Surefoot; install the package again");
    }
    try {
      if (!backend_) backend_ = load_module(to_path(request.text()));
    } catch (const Error& error) {
      throw Error(SF_ERROR_INTERNAL, error.what());  // SF_ERROR_DEVICE would mean that there is no driver.
    }
    const std::vector<sfp_device_info> devices = backend_->devices();
    channel_.put_array(std::span(devices));
  }

  void open(Reader& request) {
    const auto index = request.value<uint32_t>();
    auto options = request.value<sfp_device_options>();
    options.cache_folder = text_in(request);
    device_ = backend_->open(index, options);
  }

  void compile(Reader& request) {
    auto binding = request.value<sfp_binding>();
    const sfp_graph graph = graph_in(request);
    binding.weights = request.array<sfp_id>().data();
    const auto tensors = request.array<sfp_id>();
    binding.tensors = tensors.empty() ? nullptr : tensors.data();
    channel_.put(device_->compile(graph, binding));
  }

  void run(sfp_id program, Reader& request) {
    Batch batch{.timed = request.value<bool>()};
    batch.frames = request.value<sfp_frames>();
    batch.shortlist = request.value<sfp_shortlist>();
    batch.long_spans = request.value<uint32_t>();
    batch.tokens = request.vector<int32_t>();
    batch.spans = request.vector<sfp_span>();
    batch.pages = request.vector<uint32_t>();
    batch.outputs = request.vector<uint32_t>();
    device_->run(program, batch);
    while (!device_->wait(std::chrono::milliseconds(20))) {
      channel_.signals().progress = device_->counters().submissions;
      if (channel_.signals().abandon.exchange(0) != 0) device_->abandon();
    }
  }

  void read(sfp_id program, Reader& request) {
    constexpr uint64_t kPiece = 8192;
    const ValueId result{request.value<sfp_id>()};
    const auto first = request.value<uint64_t>();
    const auto count = request.value<uint64_t>();
    Channel::Signals& shared = channel_.signals();
    for (uint64_t done = 0; done < count; shared.results_ready = done) {
      const uint64_t piece = std::min(kPiece, count - done);
      device_->read_from(program, result, first + done, {shared.results + done, piece});
      done += piece;
    }
  }

  void answer(Reader& request) {
    switch (const auto call = request.value<Call>()) {
      case Call::kList:
        return list(request);
      case Call::kOpen:
        return open(request);
      case Call::kClose:
        device_.reset();
        std::fflush(nullptr);
        return;
      case Call::kObjections:
        for (const std::string& reason : device_->objections(graph_in(request))) channel_.put_text(reason);
        return;
      case Call::kLoadWeight:
        return channel_.put(device_->load_weight(weight_in(request)));
      case Call::kCreateTensor:
        return channel_.put(device_->create_tensor(request.value<uint64_t>()));
      case Call::kCreateCache:
        return channel_.put(device_->create_cache(graph_in(request)));
      case Call::kCompile:
        return compile(request);
      case Call::kPicks: {
        const std::vector<sfp_pick> picks = device_->picks();
        return channel_.put_array(std::span(picks));
      }
      case Call::kTimings: {
        const std::vector<sfp_timing> timings = device_->timings();
        return channel_.put_array(std::span(timings));
      }
      case Call::kCounters:
        return channel_.put(device_->counters());
      default:
        return answer_about(call, request.value<sfp_id>(), request);
    }
  }

  // The calls whose first argument is something that the device holds.
  void answer_about(Call call, sfp_id id, Reader& request) {
    switch (call) {
      case Call::kFreeWeight:
        return device_->free_weight(id);
      case Call::kWriteTensor:
        return device_->write_tensor(id, request.array<std::byte>());
      case Call::kReadTensor:
        return device_->read_tensor(id, channel_.put_room<std::byte>(request.value<uint64_t>()));
      case Call::kFreeTensor:
        return device_->free_tensor(id);
      case Call::kAddPage:
        return device_->add_page(id, request.value<uint32_t>());
      case Call::kRemovePage:
        return device_->remove_page(id, request.value<uint32_t>());
      case Call::kCopyPage: {
        const auto from = request.value<uint32_t>();
        return device_->copy_page(id, from, request.value<uint32_t>());
      }
      case Call::kFreeProgram:
        return device_->free_program(id);
      case Call::kWrite: {
        const ValueId input{request.value<sfp_id>()};
        return device_->write(id, input, request.array<float>());
      }
      case Call::kRun:
        return run(id, request);
      case Call::kRead:
        return read(id, request);
      default:
        fail(SF_ERROR_INTERNAL, "the worker has no call {}", static_cast<uint32_t>(call));
    }
  }

  ParentProcess parent_{Channel::shared_bytes()};
  Channel channel_{parent_, Channel::Side::kWorker, [this] { await(); }};
  std::shared_ptr<Backend> backend_;
  std::unique_ptr<Device> device_;
  // What the request in hand points to.
  std::deque<std::string> texts_;
  std::vector<sfp_weight> weights_;
};

}  // namespace
}  // namespace surefoot::worker

int main() {
  surefoot::guarded([] { surefoot::worker::Server().serve(); },
                    [](const char* message) { std::fprintf(stderr, "surefoot-worker: %s\n", message); });
  return 2;
}
