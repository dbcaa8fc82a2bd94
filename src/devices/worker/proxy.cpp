#include "devices/worker/proxy.h"

#include <algorithm>
#include <list>
#include <thread>

#include "base/file_system.h"
#include "base/guard.h"
#include "base/library.h"
#include "base/path.h"
#include "quant/weight_reader.h"

namespace surefoot::worker {
namespace {

void put_weight(Channel& channel, const sfp_weight& weight) {
  channel.put(weight);
  for (const char* const* path : paths_in(weight)) {
    if (*path != nullptr) channel.put_text(*path);
  }
}

void put_graph(Channel& channel, const sfp_graph& graph) {
  channel.put_array(std::span(graph.ops, graph.op_count));
  channel.put_array(std::span(graph.cache_layers, graph.cache_layer_count));
  channel.put_array(std::span(graph.constants, graph.constant_count));
  channel.put(graph.weight_count);
  for (const sfp_weight& weight : std::span(graph.weights, graph.weight_count)) put_weight(channel, weight);
}

// The worker's memory is not to be trusted once a driver has run in it.
template <size_t kSize>
void terminate_text(char (&text)[kSize]) {
  text[kSize - 1] = '\0';
}

class RemoteDevice final : public Device {
 public:
  RemoteDevice(std::unique_ptr<Process> process, Patience patience)
      : process_(std::move(process)), patience_(patience) {}

  // Closing saves the driver's compiled kernels. The worker is ended whether or not that works.
  ~RemoteDevice() override {
    const auto close = [this] {
      process_->begin(Call::kClose, "closing", {Seconds(2), Seconds(5)});
      process_->finish();
    };
    guarded(close, [](const char*) {});
  }

  std::vector<std::string> objections(const sfp_graph& graph) override {
    put_graph(begin(Call::kObjections, "checking the model"), graph);
    Reader reply = process_->finish();
    std::vector<std::string> reasons(graph.op_count);
    for (std::string& reason : reasons) reason = reply.text();
    return reasons;
  }

  sfp_id load_weight(const sfp_weight& weight) override {
    constexpr double kSlowestDisk = 4e6;  // Bytes a second.
    const Seconds reading(
        static_cast<double>(weight.rows * info(Format{weight.stored_format}).bytes_for(weight.columns)) / kSlowestDisk);
    sfp_weight named = weight;
    std::list<std::string> names;
    for (const char** path : paths_in(named)) {
      if (*path == nullptr) continue;
      const std::string& name = names.emplace_back(to_utf8(shareable_path(to_path(*path))));
      if (name.empty() && entry_at(to_path(*path)).kind == FolderEntry::kFile) {
        throw DeviceFailure(SF_ERROR_UNSUPPORTED, "load_failed",
                            "the model's file has no name by which a worker can open it");
      }
      if (!name.empty()) *path = name.c_str();
    }
    put_weight(
        process_->begin(Call::kLoadWeight, "loading weights", {patience_.idle + reading, patience_.busy + reading}),
        named);
    return process_->finish().value<sfp_id>();
  }

  void free_weight(sfp_id weight) override { call(Call::kFreeWeight, "freeing memory", weight); }
  sfp_id create_tensor(uint64_t bytes) override {
    return call(Call::kCreateTensor, "allocating memory", bytes).value<sfp_id>();
  }

  void write_tensor(sfp_id tensor, std::span<const std::byte> from) override {
    begin(Call::kWriteTensor, "copying memory", tensor).put_array(from);
    process_->finish();
  }

  void read_tensor(sfp_id tensor, std::span<std::byte> into) override {
    const auto bytes = call(Call::kReadTensor, "copying memory", tensor, uint64_t{into.size()}).array<std::byte>();
    if (bytes.size() != into.size()) fail(SF_ERROR_DEVICE, "the worker's reply has the wrong length");
    std::ranges::copy(bytes, into.begin());
  }

  void free_tensor(sfp_id tensor) override { call(Call::kFreeTensor, "freeing memory", tensor); }

  sfp_id create_cache(const sfp_graph& graph) override {
    put_graph(begin(Call::kCreateCache, "allocating memory"), graph);
    return process_->finish().value<sfp_id>();
  }

  void add_page(sfp_id cache, uint32_t page) override { call(Call::kAddPage, "growing the KV cache", cache, page); }
  void remove_page(sfp_id cache, uint32_t page) override { call(Call::kRemovePage, "freeing memory", cache, page); }
  void copy_page(sfp_id cache, uint32_t from, uint32_t to) override {
    call(Call::kCopyPage, "copying memory", cache, from, to);
  }

  sfp_id compile(const sfp_graph& graph, const sfp_binding& binding) override {
    Channel& channel = begin(Call::kCompile, "compiling shaders", binding);
    put_graph(channel, graph);
    channel.put_array(std::span(binding.weights, graph.weight_count));
    channel.put_array(std::span(binding.tensors, binding.tensors != nullptr ? graph.op_count : 0));
    return process_->finish().value<sfp_id>();
  }

  void free_program(sfp_id program) override { call(Call::kFreeProgram, "freeing memory", program); }

  void write(sfp_id program, ValueId input, std::span<const float> from) override {
    begin(Call::kWrite, "copying memory", program, input).put_array(from);
    process_->finish();
  }

  void run(sfp_id program, const Batch& batch) override {
    Channel& channel =
        begin(Call::kRun, "running a step", program, batch.timed, batch.frames, batch.shortlist, batch.long_spans);
    channel.put_array(std::span(batch.tokens));
    channel.put_array(std::span(batch.spans));
    channel.put_array(std::span(batch.pages));
    channel.put_array(std::span(batch.outputs));
    process_->signals().abandon = 0;
    step_start_ = Channel::Clock::now();
    process_->send(last_step_);
  }

  bool wait(std::chrono::milliseconds limit) override {
    if (!process_->has_replied(std::min(limit, std::chrono::milliseconds(100)))) return false;
    last_step_ = Channel::Clock::now() - step_start_;
    process_->reply();
    return true;
  }

  void abandon() override { process_->signals().abandon = 1; }

  void read_from(sfp_id program, ValueId result, uint64_t first, std::span<float> into) override {
    for (size_t done = 0; done < into.size(); done += Channel::kMostResults) {
      const std::span<float> part = into.subspan(done, std::min(Channel::kMostResults, into.size() - done));
      begin(Call::kRead, "copying memory", program, result, first + done, uint64_t{part.size()});
      receive_results(part);
    }
  }

  std::vector<sfp_pick> picks() override { return call(Call::kPicks, "copying memory").vector<sfp_pick>(); }

  std::vector<sfp_timing> timings() override {
    std::vector<sfp_timing> timings = call(Call::kTimings, "reading its clock").vector<sfp_timing>();
    for (sfp_timing& timing : timings) terminate_text(timing.kernel);
    return timings;
  }

  sfp_counters counters() override { return call(Call::kCounters, "counting").value<sfp_counters>(); }
  void ignore_cancel() override { process_->ignore_cancel(); }

 private:
  // It copies close behind the worker, so that the two copies take little longer than one.
  void receive_results(std::span<float> into) {
    Channel::Signals& shared = process_->signals();
    shared.results_ready = 0;
    process_->send();
    size_t copied = 0;
    const auto copy_to = [&](size_t end) {
      std::copy(shared.results + copied, shared.results + end, into.data() + copied);
      copied = end;
    };
    const auto end = Channel::Clock::now() + std::chrono::milliseconds(1);
    while (copied < into.size() && Channel::Clock::now() < end) {
      const size_t ready = std::min<uint64_t>(shared.results_ready, into.size());
      ready > copied ? copy_to(ready) : std::this_thread::yield();
    }
    process_->await();
    process_->reply();
    copy_to(into.size());
  }

  template <typename... Values>
  Channel& begin(Call what, const char* doing, const Values&... values) {
    Channel& channel = process_->begin(what, doing, patience_);
    (channel.put(values), ...);
    return channel;
  }

  template <typename... Values>
  Reader call(Call what, const char* doing, const Values&... values) {
    begin(what, doing, values...);
    return process_->finish();
  }

  std::unique_ptr<Process> process_;
  Patience patience_;
  Channel::Clock::time_point step_start_;
  Channel::Clock::duration last_step_{};  // One token takes about as long as the one before.
};

class IsolatedBackend final : public Backend {
 public:
  explicit IsolatedBackend(Launch launch) : launch_(std::move(launch)) {}

  std::vector<sfp_device_info> devices() override {
    std::unique_ptr<Process> process = std::move(started_);
    if (!process) {
      process = std::make_unique<Process>(program_in(launch_.module.parent_path()), launch_.variables, launch_.cancel);
    }
    Channel& channel = process->begin(Call::kList, "starting", starting());
    channel.put(kProtocol);
    channel.put_text(to_utf8(launch_.module));
    listed_ = process->finish().vector<sfp_device_info>();
    for (sfp_device_info& info : listed_) {
      terminate_text(info.name);
      terminate_text(info.driver);
      terminate_text(info.objection);
      terminate_text(info.card);
    }
    started_ = std::move(process);
    return listed_;
  }

  std::unique_ptr<Device> open(uint32_t index, const sfp_device_options& options) override {
    if (!started_) static_cast<void>(devices());
    std::unique_ptr<Process> process = std::move(started_);
    Channel& channel = process->begin(Call::kOpen, "starting", starting());
    channel.put(index);
    channel.put(options);
    channel.put_text(options.cache_folder != nullptr ? options.cache_folder : "");
    process->finish();
    // A software device may take minutes over one submission.
    const int busy = listed_.at(index).kind == SFP_DEVICE_SOFTWARE ? 360 : 12;
    return std::make_unique<RemoteDevice>(std::move(process), Patience{launch_.timeout, busy * launch_.timeout});
  }

 private:
  // Where nothing keeps them awake, NVIDIA's cards take up to 3 s each.
  [[nodiscard]] Patience starting() const {
    const Seconds limit = 0.4 * static_cast<double>(1 + std::max<size_t>(launch_.cards, 1)) * launch_.timeout;
    return {limit, limit};
  }

  Launch launch_;
  std::unique_ptr<Process> started_;  // The one that listed the devices, for the next to be opened.
  std::vector<sfp_device_info> listed_;
};

}  // namespace

std::filesystem::path program_in(const std::filesystem::path& folder) { return folder / program_file_name("worker"); }

std::shared_ptr<Backend> isolated_backend(Launch launch) {
  return std::make_shared<IsolatedBackend>(std::move(launch));
}

}  // namespace surefoot::worker
