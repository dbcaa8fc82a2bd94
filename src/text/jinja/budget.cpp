#include "text/jinja/budget.h"

#include "base/error.h"

namespace surefoot::jinja {
namespace {

struct Meter {
  bool running = false;
  Allowance allowance;
  int64_t steps = 0;
  int64_t memory_bytes = 0;
  int depth = 0;
};

thread_local Meter meter;

}  // namespace

Budget::Budget(Allowance allowance) { meter = {.running = true, .allowance = allowance}; }

Budget::~Budget() { meter.running = false; }

void charge(size_t steps) {
  if (!meter.running) return;
  if (std::cmp_greater(steps, meter.allowance.steps - meter.steps)) {
    fail(SF_ERROR_LIMIT, "it takes more than {} steps", meter.allowance.steps);
  }
  meter.steps += static_cast<int64_t>(steps);
}

void hold_memory(size_t bytes) {
  if (!meter.running) return;
  if (std::cmp_greater(bytes, meter.allowance.memory_bytes - meter.memory_bytes)) {
    fail(SF_ERROR_LIMIT, "it needs more than {} of memory", formatted_bytes(meter.allowance.memory_bytes));
  }
  charge_bytes(bytes);
  meter.memory_bytes += static_cast<int64_t>(bytes);
}

void release_memory(size_t bytes) noexcept {
  if (meter.running) meter.memory_bytes -= static_cast<int64_t>(bytes);
}

Descent::Descent() {
  charge(1);
  if (meter.depth == kMaxRenderDepth) fail(SF_ERROR_LIMIT, "it recurses more than {} levels deep", kMaxRenderDepth);
  ++meter.depth;
}

Descent::~Descent() { --meter.depth; }

}  // namespace surefoot::jinja
