#include "failing_module.h"

#include <cstdio>

namespace {

surefoot::test::Fault fault;
sfp_backend table;

bool fails_now() {
  if (fault.calls_left < 0) return false;
  return fault.calls_left-- == 0;
}

sf_status failure(sfp_reason* reason, sf_status status = fault.status) {
  std::snprintf(reason->text, sizeof reason->text, "the mock says no");
  return status;
}

void add_faults() {
  table.create_tensor = [](sfp_device* device, uint64_t bytes, sfp_id* id, sfp_reason* reason) {
    if (fails_now()) return failure(reason);
    ++fault.tensors;
    return fault.real->create_tensor(device, bytes, id, reason);
  };
  table.free_tensor = [](sfp_device* device, sfp_id tensor, sfp_reason* reason) {
    --fault.tensors;
    return fault.real->free_tensor(device, tensor, reason);
  };
  table.write_tensor = [](sfp_device* device, sfp_id tensor, const void* from, uint64_t bytes, sfp_reason* reason) {
    const bool fails = fails_now();
    const sf_status status = fault.real->write_tensor(device, tensor, from, fails ? bytes / 2 : bytes, reason);
    return fails ? failure(reason) : status;
  };
  table.read_tensor = [](sfp_device* device, sfp_id tensor, void* into, uint64_t bytes, sfp_reason* reason) {
    const bool fails = fails_now();
    const sf_status status = fault.real->read_tensor(device, tensor, into, fails ? bytes / 2 : bytes, reason);
    return fails ? failure(reason) : status;
  };
  table.compile = [](sfp_device* device, const sfp_graph* graph, const sfp_binding* binding, sfp_id* id,
                     sfp_reason* reason) {
    if (fault.refuses_ops) return failure(reason, SF_ERROR_UNSUPPORTED);
    if (fails_now()) return failure(reason);
    ++fault.compiled;
    ++fault.programs;
    return fault.real->compile(device, graph, binding, id, reason);
  };
  table.free_program = [](sfp_device* device, sfp_id program, sfp_reason* reason) {
    --fault.programs;
    return fault.real->free_program(device, program, reason);
  };
  table.run = [](sfp_device* device, sfp_id program, const sfp_step* step, sfp_reason* reason) {
    return fails_now() ? failure(reason) : fault.real->run(device, program, step, reason);
  };
  table.wait = [](sfp_device* device, uint32_t milliseconds, uint32_t* ended, sfp_reason* reason) {
    const sf_status status = fault.real->wait(device, milliseconds, ended, reason);
    return *ended != 0 && fails_now() ? failure(reason) : status;
  };
}

}  // namespace

extern "C" [[gnu::visibility("default")]] surefoot::test::Fault* get_fault() { return &fault; }

extern "C" [[gnu::visibility("default")]] const sfp_backend* sfp_get_backend() {
  table = *fault.real;
  add_faults();
  return &table;
}
