#include "compute/context.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "base/guard.h"

namespace surefoot::compute {
namespace {

std::string described(const Call& call) {
  std::string inputs;
  for (const Array* input : call.inputs) inputs += formatted("{}{}", inputs.empty() ? "" : " and ", input->spelled());
  return formatted("{} of {}", call.name, inputs);
}

const char* fallback_code(sf_status status) {
  if (status == SF_ERROR_UNSUPPORTED || status == SF_ERROR_LIMIT) return "unsupported_op";
  return status == SF_ERROR_OUT_OF_MEMORY ? "out_of_memory" : "device_failed";
}

// For memory that the caller may have handed in on both sides.
void move_bytes(const std::byte* from, size_t count, std::byte* to) {
  if (count > 0) std::memmove(to, from, count);
}

}  // namespace

Array::Array(std::shared_ptr<Context> context, const Shape& shape, Format format, std::byte* memory)
    : context_(std::move(context)), shape_(shape), format_(format), memory_(memory) {
  if (memory_ == nullptr && bytes() > 0) context_->reserve(*this);
}

Array::~Array() { context_->release(*this); }

std::string Array::spelled() const { return formatted("{} {}", info(format_).name, shape_.spelled()); }

Context::Context(DeviceRequest request, const Events& events) : request_(std::move(request)), events_(events) {
  validate(request_);
  Choice choice = choose_device(request_, Graph(), events_);
  workspaces_[kChosen].emplace(choice.verdict.id, std::move(choice.device));
}

template <typename Describe, typename Action>
void Context::somewhere(const Describe& describe, const Action& action) {
  std::unique_lock lock(mutex_);
  std::string setback;
  const char* code = nullptr;
  try {
    action(kChosen);
    return;
  } catch (const Error& error) {
    setback = formatted("{} cannot {}: {}", device_id(), describe(), error.what());
    code = fallback_code(error.status());
    if (request_.strict || workspaces_[kChosen]->is_cpu()) throw Error(error.status(), setback);
  }
  try {
    open_stand_in();
    action(kStandIn);
  } catch (const Error& error) {
    fail(error.status(), "{}; nor can the CPU: {}", setback, error.what());
  }
  lock.unlock();  // The callback may free a tensor.
  // The work is done, so the call must not fail now, even for lack of memory to say so.
  guarded(
      [&] {
        const std::string& cpu = workspaces_[kStandIn]->id();
        events_.emit({EventKind::kFallback, code, formatted("using {}, since {}", cpu, setback), cpu});
      },
      [](const char*) {});
}

template <typename Action>
void Context::on_device(size_t place, const Action& action) {
  if (place == kChosen && !failure_.empty()) fail(SF_ERROR_DEVICE, "it failed earlier: {}", failure_);
  try {
    action(workspaces_[place]->device());
  } catch (const Error& error) {
    if (place == kChosen && error.status() == SF_ERROR_DEVICE) failure_ = error.what();
    throw;
  }
}

void Context::open_stand_in() {
  if (workspaces_[kStandIn]) return;
  DeviceRequest request = without_gpus(request_);
  if (names_in(request).front() == device_id()) request.order = "cpu";
  Choice choice = choose_device(request, Graph(), Events());
  workspaces_[kStandIn].emplace(choice.verdict.id, std::move(choice.device));
}

void Context::reserve(Array& array) {
  somewhere([&] { return formatted("hold a tensor of {}", array.spelled()); },
            [&](size_t place) { allocate(place, array, array.copies_[place].buffer); });
}

void Context::release(Array& array) noexcept {
  const std::scoped_lock lock(mutex_);
  for (size_t place = 0; place < workspaces_.size(); ++place) {
    if (!workspaces_[place]) continue;
    workspaces_[place]->release(array.copies_[place].buffer);
    workspaces_[place]->release(array.copies_[place].spare);
  }
}

void Context::write(Array& array, std::span<const std::byte> from) {
  if (array.memory_ != nullptr || from.empty()) {
    const std::scoped_lock lock(mutex_);
    move_bytes(from.data(), from.size(), array.memory_);
    return;
  }
  somewhere([&] { return formatted("write a tensor of {}", array.spelled()); },
            [&](size_t place) {
              upload(place, array, from);
              array.copies_[place].is_current = true;
              array.copies_[1 - place].is_current = false;
            });
}

void Context::read(const Array& array, std::span<std::byte> into) {
  const std::scoped_lock lock(mutex_);
  download(array, into);
}

void Context::run(const Call& call) {
  somewhere([&] { return formatted("run {}", described(call)); }, [&](size_t place) { run_in(place, call); });
}

void Context::allocate(size_t place, const Array& array, sfp_id& buffer) {
  if (buffer == SFP_NONE) on_device(place, [&](Device& device) { buffer = device.create_tensor(array.bytes()); });
}

void Context::upload(size_t place, const Array& array, std::span<const std::byte> from) {
  sfp_id& buffer = array.copies_[place].buffer;
  allocate(place, array, buffer);
  on_device(place, [&](Device& device) { device.write_tensor(buffer, from); });
}

void Context::download(const Array& array, std::span<std::byte> into) {
  const size_t place = array.copies_[kStandIn].is_current ? kStandIn : kChosen;
  if (array.memory_ != nullptr) {
    move_bytes(array.memory_, into.size(), into.data());
  } else if (!array.copies_[place].is_current) {
    std::ranges::fill(into, std::byte{0});
  } else if (place == kChosen && !failure_.empty()) {
    fail(SF_ERROR_DEVICE, "the values of a tensor of {} were lost when {} failed ({}); write them again",
         array.spelled(), device_id(), failure_);
  } else {
    on_device(place, [&](Device& device) { device.read_tensor(array.copies_[place].buffer, into); });
  }
}

void Context::bring(size_t place, const Array& array) {
  if (array.memory_ != nullptr) {
    upload(place, array, {array.memory_, array.bytes()});
  } else if (!array.copies_[place].is_current) {
    std::vector<std::byte> values(array.bytes());
    download(array, values);
    upload(place, array, values);
    array.copies_[place].is_current = true;
  }
}

void Context::run_in(size_t place, const Call& call) {
  std::vector<sfp_id> buffers(call.graph.ops().size(), SFP_NONE);
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    sfp_id& buffer = call.inputs[i]->copies_[place].buffer;
    allocate(place, *call.inputs[i], buffer);
    buffers[i] = buffer;
  }
  Array::Copy& copy = call.out->copies_[place];
  const bool in_place = std::ranges::count(call.inputs, call.out) > 0;
  sfp_id& result = in_place ? copy.spare : copy.buffer;
  allocate(place, *call.out, result);
  buffers.back() = result;

  Workspace& workspace = *workspaces_[place];
  sfp_id program = SFP_NONE;
  on_device(place, [&](Device&) { program = workspace.program_for(call.graph, buffers); });
  for (auto input = call.inputs.begin(); input != call.inputs.end(); ++input) {
    if (std::find(call.inputs.begin(), input, *input) == input) bring(place, **input);
  }
  on_device(place, [&](Device&) { workspace.run(program); });

  if (call.out->memory_ != nullptr) {
    deliver(place, call, result);
    return;
  }
  if (in_place) std::swap(copy.buffer, copy.spare);
  copy.is_current = true;
  call.out->copies_[1 - place].is_current = false;
}

// A read from a GPU can fail half way, which must not leave an input half replaced.
void Context::deliver(size_t place, const Call& call, sfp_id result) {
  const std::span<std::byte> memory(call.out->memory_, call.out->bytes());
  const bool replaces_input = std::ranges::any_of(call.inputs, [&](const Array* input) {
    return input->memory_ != nullptr && std::less()(input->memory_, memory.data() + memory.size()) &&
           std::less()(memory.data(), input->memory_ + input->bytes());
  });
  if (!replaces_input || workspaces_[place]->is_cpu()) {
    on_device(place, [&](Device& device) { device.read_tensor(result, memory); });
    return;
  }
  const auto values = std::make_unique_for_overwrite<std::byte[]>(memory.size());
  on_device(place, [&](Device& device) { device.read_tensor(result, {values.get(), memory.size()}); });
  std::copy_n(values.get(), memory.size(), memory.data());
}

}  // namespace surefoot::compute
