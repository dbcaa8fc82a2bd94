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

Device& self(sfp_device* device) { return *reinterpret_cast<Device*>(device); }

constexpr sfp_backend kTable = {
    .version = SFP_VERSION,
    .list_devices =
        [](sfp_device_info* devices, uint32_t capacity, uint32_t* count, sfp_reason* reason) {
          return attempt(reason, [&] {
            const std::vector<sfp_device_info> found = list_devices();
            *count = static_cast<uint32_t>(found.size());
            std::copy_n(found.begin(), std::min(capacity, *count), devices);
          });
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
    .read = [](sfp_device* device, sfp_id program, sfp_id op, float* into, uint64_t count,
               sfp_reason* reason) { return attempt(reason, [&] { self(device).read(program, op, {into, count}); }); },
};

}  // namespace
}  // namespace surefoot::backend

#ifdef _WIN32
#define SFP_EXPORT __declspec(dllexport)
#else
#define SFP_EXPORT __attribute__((visibility("default")))
#endif

extern "C" SFP_EXPORT const sfp_backend* sfp_get_backend() { return &surefoot::backend::kTable; }
