// Compiles any bytes as a schema, on a small allowance so that a slow input stands out, and makes up some values.
#include <cstdint>

#include "walks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  surefoot::test::exercise_schema({reinterpret_cast<const char*>(data), size});
  return 0;
}
