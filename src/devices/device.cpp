#include "devices/device.h"

#include "base/error.h"
#include "base/path.h"
#include "base/process.h"

namespace surefoot {
namespace {

template <typename Function, typename... Arguments>
void call(Function function, Arguments... arguments) {
  sfp_reason reason;
  reason.text[0] = '\0';
  const sf_status status = function(arguments..., &reason);
  if (status != SF_OK) throw Error(status, reason.text);
}

}  // namespace

Backend::Backend(const std::filesystem::path& module)
    : library_(module), table_(reinterpret_cast<sfp_entry_point>(library_.symbol("sfp_get_backend"))()) {
  if (table_->version != SFP_VERSION) {
    fail(SF_ERROR_DEVICE, "{} belongs to another version of Surefoot; install the package again", to_utf8(module));
  }
}

std::vector<sfp_device_info> Backend::devices() const {
  std::vector<sfp_device_info> found(64);
  uint32_t count = 0;
  call(table_->list_devices, found.data(), static_cast<uint32_t>(found.size()), &count);
  if (count < found.size()) found.resize(count);
  return found;
}

Device::Device(std::shared_ptr<const Backend> backend, uint32_t index, const sfp_device_options& options)
    : backend_(std::move(backend)), table_(backend_->table()), owner_(process_id()) {
  call(table_.open, index, &options, &handle_);
}

Device::~Device() {
  if (owner_ == process_id()) table_.close(handle_);
}

std::optional<std::string> Device::objection_to(const Graph& graph) const {
  for (sfp_id op = 0; op < graph.ops().size(); ++op) {
    if (const std::optional<std::string> reason = objection_to(graph, {op})) {
      return formatted("it cannot run {}: {}", graph.op({op}).name, *reason);
    }
  }
  return std::nullopt;
}

std::optional<std::string> Device::objection_to(const Graph& graph, ValueId op) const {
  const sfp_graph view = graph.view();
  sfp_reason reason;
  reason.text[0] = '\0';
  if (table_.supports(handle_, &view, op.index, &reason) == SF_OK) return std::nullopt;
  return reason.text;
}

sfp_id Device::load_weight(const sfp_weight& weight) {
  sfp_id id = SFP_NONE;
  call(table_.load_weight, handle_, &weight, &id);
  return id;
}

void Device::free_weight(sfp_id weight) { call(table_.free_weight, handle_, weight); }

sfp_id Device::create_tensor(uint64_t bytes) {
  sfp_id id = SFP_NONE;
  call(table_.create_tensor, handle_, bytes, &id);
  return id;
}

void Device::write_tensor(sfp_id tensor, std::span<const std::byte> from) {
  call(table_.write_tensor, handle_, tensor, from.data(), from.size());
}

void Device::read_tensor(sfp_id tensor, std::span<std::byte> into) {
  call(table_.read_tensor, handle_, tensor, into.data(), into.size());
}

void Device::free_tensor(sfp_id tensor) { call(table_.free_tensor, handle_, tensor); }

sfp_id Device::create_cache(const Graph& graph) {
  const sfp_graph view = graph.view();
  sfp_id id = SFP_NONE;
  call(table_.create_cache, handle_, &view, &id);
  return id;
}

void Device::add_page(sfp_id cache, uint32_t page) { call(table_.add_page, handle_, cache, page); }

void Device::remove_page(sfp_id cache, uint32_t page) { call(table_.remove_page, handle_, cache, page); }

void Device::copy_page(sfp_id cache, uint32_t from, uint32_t to) { call(table_.copy_page, handle_, cache, from, to); }

sfp_id Device::compile(const Graph& graph, const sfp_binding& binding) {
  const sfp_graph view = graph.view();
  sfp_id id = SFP_NONE;
  call(table_.compile, handle_, &view, &binding, &id);
  return id;
}

void Device::free_program(sfp_id program) { call(table_.free_program, handle_, program); }

void Device::write(sfp_id program, ValueId input, std::span<const float> from) {
  call(table_.write, handle_, program, input.index, from.data(), from.size());
}

void Device::run(sfp_id program, const Batch& batch) {
  if (owner_ != process_id())
    fail(SF_ERROR_DEVICE, "the model was loaded before a fork; load it again in this process");
  const sfp_step step{.tokens = batch.tokens.data(),
                      .spans = batch.spans.data(),
                      .pages = batch.pages.data(),
                      .outputs = batch.outputs.data(),
                      .row_count = static_cast<uint32_t>(batch.tokens.size()),
                      .span_count = static_cast<uint32_t>(batch.spans.size()),
                      .page_count = static_cast<uint32_t>(batch.pages.size()),
                      .output_count = static_cast<uint32_t>(batch.outputs.size()),
                      .timed = batch.timed ? 1U : 0U};
  call(table_.run, handle_, program, &step);
}

bool Device::wait(std::chrono::milliseconds limit) {
  uint32_t ended = 0;
  call(table_.wait, handle_, static_cast<uint32_t>(limit.count()), &ended);
  return ended != 0;
}

void Device::abandon() { call(table_.abandon, handle_); }

void Device::read(sfp_id program, ValueId result, std::span<float> into) {
  call(table_.read, handle_, program, result.index, into.data(), into.size());
}

std::vector<sfp_timing> Device::timings() {
  uint32_t count = 0;
  call(table_.get_timings, handle_, nullptr, 0U, &count);
  std::vector<sfp_timing> timings(count);
  call(table_.get_timings, handle_, timings.data(), count, &count);
  return timings;
}

sfp_counters Device::counters() {
  sfp_counters counters{};
  call(table_.get_counters, handle_, &counters);
  return counters;
}

}  // namespace surefoot
