// Linux gives an Arm64 process the features that all of its cores have, in the auxiliary vector.
#include <asm/hwcap.h>
#include <sys/auxv.h>

#include "base/arm_cores.h"
#include "base/posix/system_files.h"
#include "base/processor.h"

namespace surefoot {

bool processor_has(std::string_view extension) {
  if (extension == "dotprod") return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  return extension == "i8mm" && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
}

std::string processor_name() {
  static const std::string name = name_of_arm_cores(SystemFiles("/").arm_core_ids());
  return name;
}

}  // namespace surefoot
