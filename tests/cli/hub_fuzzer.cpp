#include <cstdint>
#include <cstdlib>

#include "hub_properties.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (!surefoot::hub::parsers_keep_their_promises(std::string(data, data + size))) std::abort();
  return 0;
}
