// The C table that each module exports.

#include <algorithm>
#include <cstdio>

#include "base/guard.h"
#include "common/device.h"

namespace surefoot::backend {
namespace {

template <typename Action>
sf_status attempt(sfp_reason* reason, const Action& action) {
  return guarded(action, [&](const char* message) { std::snprintf(reason->text, sizeof reason->text, "%s", message); });
}

template <typename Item>
void hand_over(const std::vector<Item>& items, Item* into, uint32_t capacity, uint32_t* count) {
  *count = static_cast<uint32_t>(items.size());
  std::copy_n(items.begin(), std::min(capacity, *count), into);
}

Device& self(sfp_device* device) { return *reinterpret_cast<Device*>(device); }

constexpr sfp_backend kTable = {
    .version = SFP_VERSION,
    .list_devices =
        [](sfp_device_info* devices, uint32_t capacity, uint32_t* count, sfp_reason* reason) {
          return attempt(reason, [&] { hand_over(list_devices(), devices, capacity, count); });
        },
    .open =
        [](uint32_t index, const sfp_device_options* options, sfp_device** device, sfp_reason* reason) {
          return attempt(reason,
                         [&] { *device = reinterpret_cast<sfp_device*>(open_device(index, *options).release()); });
        },
    .close = [](sfp_device* device) { delete &self(device); },
    .supports =
        [](sfp_device* device, const sfp_graph* graph, sfp_id op, sfp_reason* reason) {
          return attempt(reason, [&] { self(device).require_support(*graph, graph->ops[op]); });
        },
    .load_weight = [](sfp_device* device, const sfp_weight* weight, sfp_id* id,
                      sfp_reason* reason) { return attempt(reason, [&] { *id = self(device).load_weight(*weight); }); },
    .free_weight = [](sfp_device* device, sfp_id weight,
                      sfp_reason* reason) { return attempt(reason, [&] { self(device).free_weight(weight); }); },
    .create_tensor =
        [](sfp_device* device, uint64_t bytes, sfp_id* id, sfp_reason* reason) {
          return attempt(reason, [&] { *id = self(device).create_tensor(bytes); });
        },
    .write_tensor =
        [](sfp_device* device, sfp_id tensor, const void* from, uint64_t bytes, sfp_reason* reason) {
          return attempt(reason,
                         [&] { self(device).write_tensor(tensor, {static_cast<const std::byte*>(from), bytes}); });
        },
    .read_tensor =
        [](sfp_device* device, sfp_id tensor, void* into, uint64_t bytes, sfp_reason* reason) {
          return attempt(reason, [&] { self(device).read_tensor(tensor, {static_cast<std::byte*>(into), bytes}); });
        },
    .free_tensor = [](sfp_device* device, sfp_id tensor,
                      sfp_reason* reason) { return attempt(reason, [&] { self(device).free_tensor(tensor); }); },
    .create_cache =
        [](sfp_device* device, const sfp_graph* graph, sfp_id* id, sfp_reason* reason) {
          return attempt(reason,
                         [&] { *id = self(device).create_cache({graph->cache_layers, graph->cache_layer_count}); });
        },
    .add_page = [](sfp_device* device, sfp_id cache, uint32_t page,
                   sfp_reason* reason) { return attempt(reason, [&] { self(device).add_page(cache, page); }); },
    .remove_page = [](sfp_device* device, sfp_id cache, uint32_t page,
                      sfp_reason* reason) { return attempt(reason, [&] { self(device).remove_page(cache, page); }); },
    .copy_page = [](sfp_device* device, sfp_id cache, uint32_t from, uint32_t to,
                    sfp_reason* reason) { return attempt(reason, [&] { self(device).copy_page(cache, from, to); }); },
    .compile =
        [](sfp_device* device, const sfp_graph* graph, const sfp_binding* binding, sfp_id* id, sfp_reason* reason) {
          return attempt(reason, [&] {
            for (const sfp_op& op : std::span(graph->ops, graph->op_count)) self(device).require_support(*graph, op);
            *id = self(device).compile(*graph, *binding);
          });
        },
    .free_program = [](sfp_device* device, sfp_id program,
                       sfp_reason* reason) { return attempt(reason, [&] { self(device).free_program(program); }); },
    .write =
        [](sfp_device* device, sfp_id program, sfp_id op, const float* from, uint64_t count, sfp_reason* reason) {
          return attempt(reason, [&] { self(device).write(program, op, {from, count}); });
        },
    .run = [](sfp_device* device, sfp_id program, const sfp_step* step,
              sfp_reason* reason) { return attempt(reason, [&] { self(device).run(program, *step); }); },
    .wait =
        [](sfp_device* device, uint32_t milliseconds, uint32_t* ended, sfp_reason* reason) {
          return attempt(reason, [&] { *ended = self(device).wait(std::chrono::milliseconds(milliseconds)) ? 1 : 0; });
        },
    .abandon = [](sfp_device* device, sfp_reason* reason) { return attempt(reason, [&] { self(device).abandon(); }); },
    .read =
        [](sfp_device* device, sfp_id program, sfp_id op, uint64_t first, float* into, uint64_t count,
           sfp_reason* reason) {
          return attempt(reason, [&] { self(device).read(program, op, first, {into, count}); });
        },
    .get_picks =
        [](sfp_device* device, sfp_pick* picks, uint32_t capacity, uint32_t* count, sfp_reason* reason) {
          return attempt(reason, [&] { hand_over(self(device).picks(), picks, capacity, count); });
        },
    .get_timings =
        [](sfp_device* device, sfp_timing* timings, uint32_t capacity, uint32_t* count, sfp_reason* reason) {
          return attempt(reason, [&] { hand_over(self(device).timings(), timings, capacity, count); });
        },
    .get_counters = [](sfp_device* device, sfp_counters* counters,
                       sfp_reason* reason) { return attempt(reason, [&] { *counters = self(device).counters(); }); },
};

}  // namespace
}  // namespace surefoot::backend

#ifdef _WIN32
#define SFP_EXPORT __declspec(dllexport)
#else
#define SFP_EXPORT __attribute__((visibility("default")))
#endif

extern "C" SFP_EXPORT const sfp_backend* sfp_get_backend() { return &surefoot::backend::kTable; }
