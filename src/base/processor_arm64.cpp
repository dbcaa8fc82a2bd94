// Every extension that processor_has() knows is one of x86's, and Arm has no instruction that gives a name.
#include "base/processor.h"

namespace surefoot {

bool processor_has(std::string_view /*extension*/) { return false; }

std::string processor_name() { return "Arm64 processor"; }

}  // namespace surefoot
