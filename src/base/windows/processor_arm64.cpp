// Windows keeps Arm64's feature registers from programs, and answers for them. It denies a feature whose number is
// newer than itself, so there a slower tier runs.
#include <array>

#include "base/arm_cores.h"
#include "base/path.h"
#include "base/processor.h"
#include "base/windows/system.h"

namespace surefoot {

bool processor_has(std::string_view extension) {
  // Older headers lack these two.
  constexpr DWORD kDotProduct = 43;      // PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE: FEAT_DotProd.
  constexpr DWORD kMatrixMultiply = 66;  // PF_ARM_V82_I8MM_INSTRUCTIONS_AVAILABLE: FEAT_I8MM, in NEON.
  if (extension == "dotprod") return IsProcessorFeaturePresent(kDotProduct) != 0;
  return extension == "i8mm" && IsProcessorFeaturePresent(kMatrixMultiply) != 0;
}

std::string processor_name() {
  std::array<wchar_t, 256> name = {};
  DWORD bytes = sizeof name;
  const auto get_value = SUREFOOT_DESKTOP_FUNCTION("advapi32.dll", RegGetValueW);
  if (get_value == nullptr) return name_of_arm_cores({});
  const LSTATUS status = get_value(HKEY_LOCAL_MACHINE, LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
                                   L"ProcessorNameString", RRF_RT_REG_SZ, nullptr, name.data(), &bytes);
  return status == ERROR_SUCCESS && name[0] != 0 ? to_utf8(std::filesystem::path(name.data())) : name_of_arm_cores({});
}

}  // namespace surefoot
