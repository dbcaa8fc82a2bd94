#include "selection/mock_gpu.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <thread>
#include <utility>

#include "base/library.h"
#include "quant/format.h"

namespace surefoot::test {
namespace {

MockGpu gpu;
std::map<sfp_id, std::vector<sfp_op>> programs;
uint32_t latest_rows = 0;
sfp_id latest_program = 0;
sfp_shortlist latest_shortlist{};  // Only of a step with one output.
std::map<sfp_id, uint64_t> tensor_bytes;
bool is_stuck = false;

const sfp_backend& real() {
  static const Library library(own_folder() / module_file_name("reference"));
  return *reinterpret_cast<sfp_entry_point>(library.symbol("sfp_get_backend"))();
}

sf_status refuse(sf_status status, const char* text, sfp_reason* reason) {
  std::snprintf(reason->text, sizeof reason->text, "%s", text);
  return status;
}

bool allocate(uint64_t bytes, sfp_reason* reason) {
  if (++gpu.allocations == gpu.failing_allocation || gpu.held_bytes + bytes > gpu.true_bytes) {
    refuse(SF_ERROR_OUT_OF_MEMORY, "the mock is full", reason);
    return false;
  }
  gpu.held_bytes += bytes;
  return true;
}

void dress_devices(sfp_backend& table) {
  table.list_devices = [](sfp_device_info* devices, uint32_t, uint32_t* count, sfp_reason* reason) -> sf_status {
    ++gpu.listings;
    if (!gpu.has_driver) return refuse(SF_ERROR_DEVICE, "the mock has no driver", reason);
    std::ranges::copy(gpu.devices, devices);
    *count = static_cast<uint32_t>(gpu.devices.size());
    return SF_OK;
  };
  table.open = [](uint32_t index, const sfp_device_options* options, sfp_device** device, sfp_reason* reason) {
    if (!gpu.starts) return refuse(SF_ERROR_DEVICE, "the mock will not start", reason);
    ++gpu.open_devices;
    gpu.opened_index = index;
    gpu.options = *options;
    gpu.cache_folder = options->cache_folder;
    return real().open(0, options, device, reason);
  };
  table.close = [](sfp_device* device) {
    --gpu.open_devices;
    gpu.weights = gpu.held_bytes = gpu.cache_layers = gpu.pages = 0;
    real().close(device);
  };
  table.supports = [](sfp_device*, const sfp_graph* graph, sfp_id op, sfp_reason* reason) {
    return gpu.lacking.contains(graph->ops[op].kind) ? refuse(SF_ERROR_UNSUPPORTED, "the mock lacks it", reason)
                                                     : SF_OK;
  };
}

void dress_memory(sfp_backend& table) {
  table.load_weight = [](sfp_device* device, const sfp_weight* weight, sfp_id* id, sfp_reason* reason) -> sf_status {
    const uint64_t bytes = weight->rows * info(Format{weight->format}).bytes_for(weight->columns);
    if (!allocate(bytes, reason)) return SF_ERROR_OUT_OF_MEMORY;
    ++gpu.weights;
    return real().load_weight(device, weight, id, reason);
  };
  table.create_tensor = [](sfp_device* device, uint64_t bytes, sfp_id* id, sfp_reason* reason) -> sf_status {
    if (!allocate(bytes, reason)) return SF_ERROR_OUT_OF_MEMORY;
    const sf_status status = real().create_tensor(device, bytes, id, reason);
    tensor_bytes[*id] = bytes;
    return status;
  };
  table.free_tensor = [](sfp_device* device, sfp_id tensor, sfp_reason* reason) {
    gpu.held_bytes -= tensor_bytes[tensor];
    return real().free_tensor(device, tensor, reason);
  };
  table.create_cache = [](sfp_device* device, const sfp_graph* graph, sfp_id* id, sfp_reason* reason) -> sf_status {
    if (!allocate(0, reason)) return SF_ERROR_OUT_OF_MEMORY;
    gpu.cache_layers += graph->cache_layer_count;
    return real().create_cache(device, graph, id, reason);
  };
  table.add_page = [](sfp_device* device, sfp_id cache, uint32_t page, sfp_reason* reason) -> sf_status {
    if (!allocate(0, reason)) return SF_ERROR_OUT_OF_MEMORY;
    ++gpu.pages;
    return real().add_page(device, cache, page, reason);
  };
  table.remove_page = [](sfp_device* device, sfp_id cache, uint32_t page, sfp_reason* reason) {
    --gpu.pages;
    return real().remove_page(device, cache, page, reason);
  };
}

void dress_programs(sfp_backend& table) {
  table.compile = [](sfp_device* device, const sfp_graph* graph, const sfp_binding* binding, sfp_id* id,
                     sfp_reason* reason) -> sf_status {
    if (!gpu.compiles) return refuse(SF_ERROR_DEVICE, "the mock's compiler failed", reason);
    if (!allocate(0, reason)) return SF_ERROR_OUT_OF_MEMORY;
    for (const sfp_op& op : std::span(graph->ops, graph->op_count)) {
      if (gpu.lacking.contains(op.kind)) return refuse(SF_ERROR_UNSUPPORTED, "the mock lacks it", reason);
    }
    const sf_status status = real().compile(device, graph, binding, id, reason);
    programs[*id].assign(graph->ops, graph->ops + graph->op_count);
    return status;
  };
  table.run = [](sfp_device* device, sfp_id program, const sfp_step* step, sfp_reason* reason) {
    if (++gpu.submissions == gpu.lost_at || step->row_count > gpu.most_rows)
      return refuse(SF_ERROR_DEVICE, "the mock is lost", reason);
    gpu.ops_run += std::ranges::count_if(programs[program], [](const sfp_op& op) { return op.kind != SFP_OP_INPUT; });
    gpu.is_timed = step->timed != 0;
    latest_rows = step->row_count;
    latest_program = program;
    latest_shortlist = step->output_count == 1 ? step->shortlist : sfp_shortlist{};
    if (gpu.opened_index < gpu.step_times.size()) std::this_thread::sleep_for(gpu.step_times[gpu.opened_index]);
    is_stuck = gpu.on_run != nullptr;
    if (is_stuck) gpu.on_run();
    return real().run(device, program, step, reason);
  };
  table.wait = [](sfp_device* device, uint32_t milliseconds, uint32_t* ended, sfp_reason* reason) {
    *ended = 0;
    return is_stuck ? SF_OK : real().wait(device, milliseconds, ended, reason);
  };
  table.read = [](sfp_device* device, sfp_id program, sfp_id op, uint64_t first, float* into, uint64_t count,
                  sfp_reason* reason) {
    const sf_status status = real().read(device, program, op, first, into, count, reason);
    if (gpu.is_wrong && gpu.is_wrong(programs[program][op], latest_rows)) std::fill_n(into, count, gpu.garbage);
    return status;
  };
  table.get_picks = [](sfp_device* device, sfp_pick* picks, uint32_t capacity, uint32_t* count, sfp_reason* reason) {
    *count = gpu.makes_shortlists ? std::min(latest_shortlist.best, latest_shortlist.among) : 0;
    if (*count == 0 || *count > capacity) return sf_status{SF_OK};
    ++gpu.shortlists;
    std::vector<float> row(latest_shortlist.among);
    const auto last_op = static_cast<sfp_id>(programs[latest_program].size() - 1);
    const sf_status status = real().read(device, latest_program, last_op, 0, row.data(), row.size(), reason);
    for (sfp_pick& pick : std::span(picks, *count)) {
      const auto best = std::ranges::max_element(row);
      pick = {static_cast<uint32_t>(best - row.begin()), std::exchange(*best, -HUGE_VALF)};
    }
    return status;
  };
  table.abandon = [](sfp_device* device, sfp_reason* reason) {
    is_stuck = false;
    return real().abandon(device, reason);
  };
}

}  // namespace
}  // namespace surefoot::test

extern "C" __attribute__((visibility("default"))) surefoot::test::MockGpu* sfp_mock_gpu() {
  return &surefoot::test::gpu;
}

extern "C" __attribute__((visibility("default"))) const sfp_backend* sfp_get_backend() {
  using namespace surefoot::test;
  static const sfp_backend dressed = [] {
    sfp_backend table = real();
    dress_devices(table);
    dress_memory(table);
    dress_programs(table);
    return table;
  }();
  return &dressed;
}
