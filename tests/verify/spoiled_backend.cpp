// The reference back end with one fault, which SPOILED names as KIND:OP.
//
//   half:OP    the second half of each row of OP's result is zeros, as if half of its grid had not run
//   nan:OP     the last element of OP's result is NaN, in a step of one row
//   fused:OP   the norm OP has the wrong epsilon, but only where its result is not kept
//   cached:OP  OP's result is zeros where it is an input of a KV write
//   page:      the page table is wrong from its fourth page on
//   lacks:OP   OP is not supported
//   memory:    no more than six weights fit

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/library.h"
#include "surefoot/plugin.h"

namespace {

const sfp_backend& real() {
  static const surefoot::Library library(REFERENCE_MODULE);
  return *reinterpret_cast<sfp_entry_point>(library.symbol("sfp_get_backend"))();
}

bool spoiled(const std::string& kind, const char* op = "") {
  return surefoot::environment_variable("SPOILED") == kind + ":" + op;
}

std::vector<sfp_op> ops;  // Of the latest program.
int weights = 0;

sf_status supports(sfp_device* device, const sfp_graph* graph, sfp_id op, sfp_reason* reason) {
  if (graph->ops[op].kind == SFP_OP_INPUT || !spoiled("lacks", graph->ops[op].name)) {
    return real().supports(device, graph, op, reason);
  }
  std::snprintf(reason->text, sizeof reason->text, "it is left out");
  return SF_ERROR_UNSUPPORTED;
}

sf_status load_weight(sfp_device* device, const sfp_weight* weight, sfp_id* id, sfp_reason* reason) {
  if (spoiled("memory") && weights >= 6) return SF_ERROR_OUT_OF_MEMORY;
  ++weights;
  return real().load_weight(device, weight, id, reason);
}

sf_status free_weight(sfp_device* device, sfp_id weight, sfp_reason* reason) {
  --weights;
  return real().free_weight(device, weight, reason);
}

void close_device(sfp_device* device) {
  weights = 0;
  real().close(device);
}

sf_status compile(sfp_device* device, const sfp_graph* graph, const sfp_binding* binding, sfp_id* id,
                  sfp_reason* reason) {
  ops.assign(graph->ops, graph->ops + graph->op_count);
  for (sfp_op& op : ops) {
    if (op.is_result == 0 && spoiled("fused", op.name)) op.epsilon = 0.1F;
  }
  sfp_graph changed = *graph;
  changed.ops = ops.data();
  return real().compile(device, &changed, binding, id, reason);
}

sf_status write_input(sfp_device* device, sfp_id program, sfp_id op, const float* from, uint64_t count,
                      sfp_reason* reason) {
  const std::vector<float> zeros(count);
  const bool lost = spoiled("cached", ops[op].name) && std::ranges::count(ops, SFP_OP_KV_WRITE, &sfp_op::kind) > 0;
  return real().write(device, program, op, lost ? zeros.data() : from, count, reason);
}

sf_status run(sfp_device* device, sfp_id program, const sfp_step* step, sfp_reason* reason) {
  std::vector<uint32_t> pages(step->pages, step->pages + step->page_count);
  if (spoiled("page") && pages.size() > 3) pages[3] = pages[2];
  sfp_step changed = *step;
  changed.pages = pages.data();
  return real().run(device, program, &changed, reason);
}

sf_status read_result(sfp_device* device, sfp_id program, sfp_id op, uint64_t first, float* into, uint64_t count,
                      sfp_reason* reason) {
  const sf_status status = real().read(device, program, op, first, into, count, reason);
  const uint32_t columns = ops[op].columns;
  if (spoiled("half", ops[op].name)) {
    for (uint64_t i = 0; i < count; ++i) {
      if ((first + i) % columns >= columns / 2) into[i] = 0;
    }
  }
  if (spoiled("nan", ops[op].name) && first == 0 && count == columns) into[count - 1] = NAN;
  return status;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) const sfp_backend* sfp_get_backend() {
  static sfp_backend table = real();
  table.close = close_device;
  table.supports = supports;
  table.load_weight = load_weight;
  table.free_weight = free_weight;
  table.compile = compile;
  table.write = write_input;
  table.run = run;
  table.read = read_result;
  return &table;
}
