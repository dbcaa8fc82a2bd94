#include "devices/module.h"

#include "base/library.h"
#include "base/path.h"
#include "base/process.h"

namespace surefoot {
namespace {

template <typename Function, typename... Arguments>
void call_table(Function function, Arguments... arguments) {
  sfp_reason reason;
  reason.text[0] = '\0';
  const sf_status status = function(arguments..., &reason);
  if (status != SF_OK) throw Error(status, reason.text);
}

class Module final : public Backend, public std::enable_shared_from_this<Module> {
 public:
  Module(const std::filesystem::path& file, std::unique_ptr<CrashMarker> marker)
      : library_(file),
        table_(reinterpret_cast<sfp_entry_point>(library_.symbol("sfp_get_backend"))()),
        marker_(std::move(marker)) {
    if (table_->version != SFP_VERSION) {
      fail(SF_ERROR_DEVICE, "{} belongs to another version of Surefoot; install the package again", to_utf8(file));
    }
  }

  std::vector<sfp_device_info> devices() override {
    std::vector<sfp_device_info> found(64);
    uint32_t count = 0;
    call(table_->list_devices, found.data(), static_cast<uint32_t>(found.size()), &count);
    if (count < found.size()) found.resize(count);
    return found;
  }

  std::unique_ptr<Device> open(uint32_t index, const sfp_device_options& options) override;

  [[nodiscard]] const sfp_backend& table() const { return *table_; }

  template <typename Function, typename... Arguments>
  void call(Function function, Arguments... arguments) {
    const CrashMarker::Risk risk(marker_.get());
    call_table(function, arguments...);
  }

 private:
  Library library_;
  const sfp_backend* table_;
  std::unique_ptr<CrashMarker> marker_;
};

class LocalDevice final : public Device {
 public:
  LocalDevice(std::shared_ptr<Module> module, uint32_t index, const sfp_device_options& options)
      : module_(std::move(module)), table_(module_->table()) {
    module_->call(table_.open, index, &options, &handle_);
  }

  ~LocalDevice() override {
    if (owner_ == process_id()) table_.close(handle_);
  }

  std::vector<std::string> objections(const sfp_graph& graph) override {
    std::vector<std::string> reasons(graph.op_count);
    for (sfp_id op = 0; op < graph.op_count; ++op) {
      sfp_reason reason;
      reason.text[0] = '\0';
      if (table_.supports(handle_, &graph, op, &reason) == SF_OK) continue;
      reasons[op] = reason.text[0] == '\0' ? "it gives no reason" : reason.text;
    }
    return reasons;
  }

  sfp_id load_weight(const sfp_weight& weight) override { return make(table_.load_weight, &weight); }
  void free_weight(sfp_id weight) override { call(table_.free_weight, weight); }
  sfp_id create_tensor(uint64_t bytes) override { return make(table_.create_tensor, bytes); }
  void write_tensor(sfp_id tensor, std::span<const std::byte> from) override {
    call(table_.write_tensor, tensor, from.data(), from.size());
  }
  void read_tensor(sfp_id tensor, std::span<std::byte> into) override {
    call(table_.read_tensor, tensor, into.data(), into.size());
  }
  void free_tensor(sfp_id tensor) override { call(table_.free_tensor, tensor); }
  sfp_id create_cache(const sfp_graph& graph) override { return make(table_.create_cache, &graph); }
  void add_page(sfp_id cache, uint32_t page) override { call(table_.add_page, cache, page); }
  void remove_page(sfp_id cache, uint32_t page) override { call(table_.remove_page, cache, page); }
  void copy_page(sfp_id cache, uint32_t from, uint32_t to) override { call(table_.copy_page, cache, from, to); }
  sfp_id compile(const sfp_graph& graph, const sfp_binding& binding) override {
    return make(table_.compile, &graph, &binding);
  }
  void free_program(sfp_id program) override { call(table_.free_program, program); }
  void write(sfp_id program, ValueId input, std::span<const float> from) override {
    call(table_.write, program, input.index, from.data(), from.size());
  }

  void run(sfp_id program, const Batch& batch) override {
    if (owner_ != process_id()) {
      fail(SF_ERROR_DEVICE, "the model was loaded before a fork; load it again in this process");
    }
    const sfp_step step{.tokens = batch.tokens.data(),
                        .spans = batch.spans.data(),
                        .pages = batch.pages.data(),
                        .outputs = batch.outputs.data(),
                        .row_count = static_cast<uint32_t>(batch.tokens.size()),
                        .span_count = static_cast<uint32_t>(batch.spans.size()),
                        .page_count = static_cast<uint32_t>(batch.pages.size()),
                        .output_count = static_cast<uint32_t>(batch.outputs.size()),
                        .timed = batch.timed ? 1U : 0U,
                        .frames = batch.frames,
                        .shortlist = batch.shortlist,
                        .long_spans = batch.long_spans};
    call(table_.run, program, &step);
  }

  // With no marker: an app spends most of its time here, and so is most often here when its user ends it.
  bool wait(std::chrono::milliseconds limit) override {
    uint32_t ended = 0;
    call_table(table_.wait, handle_, static_cast<uint32_t>(limit.count()), &ended);
    return ended != 0;
  }

  void abandon() override { call(table_.abandon); }
  void read_from(sfp_id program, ValueId result, uint64_t first, std::span<float> into) override {
    call(table_.read, program, result.index, first, into.data(), into.size());
  }

  std::vector<sfp_pick> picks() override { return all_from<sfp_pick>(table_.get_picks); }
  std::vector<sfp_timing> timings() override { return all_from<sfp_timing>(table_.get_timings); }

  sfp_counters counters() override {
    sfp_counters counters{};
    call(table_.get_counters, &counters);
    return counters;
  }

 private:
  template <typename Function, typename... Arguments>
  void call(Function function, Arguments... arguments) {
    module_->call(function, handle_, arguments...);
  }

  template <typename Function, typename... Arguments>
  sfp_id make(Function function, Arguments... arguments) {
    sfp_id id = SFP_NONE;
    call(function, arguments..., &id);
    return id;
  }

  template <typename Item, typename Function>
  std::vector<Item> all_from(Function function) {
    uint32_t count = 0;
    call(function, nullptr, 0U, &count);
    std::vector<Item> items(count);
    if (count > 0) call(function, items.data(), count, &count);
    return items;
  }

  std::shared_ptr<Module> module_;
  const sfp_backend& table_;
  sfp_device* handle_ = nullptr;
  uint64_t owner_ = process_id();  // The process that has its threads.
};

std::unique_ptr<Device> Module::open(uint32_t index, const sfp_device_options& options) {
  return std::make_unique<LocalDevice>(shared_from_this(), index, options);
}

}  // namespace

std::shared_ptr<Backend> load_module(const std::filesystem::path& file, std::unique_ptr<CrashMarker> marker) {
  return std::make_shared<Module>(file, std::move(marker));
}

}  // namespace surefoot
