// A mock back end. It passes each call on to a real one, and fails on request in the most harmful way: after the real
// one has run the step, or has copied half of the bytes.
#pragma once

#include "surefoot/plugin.h"

namespace surefoot::test {

struct Fault {
  const sfp_backend* real = nullptr;
  int calls_left = -1;  // That succeed before one fails. Negative is never.
  sf_status status = SF_OK;
  bool refuses_ops = false;

  int compiled = 0;
  int programs = 0;  // That are not yet freed.
  int tensors = 0;
};

// The module exports a function of this type as "get_fault".
using GetFault = Fault* (*)();

}  // namespace surefoot::test
