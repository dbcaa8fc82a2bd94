#include "base/gpu_drivers.h"

#include "base/formatted.h"
#include "base/path.h"
#include "base/windows/system.h"

namespace surefoot {
namespace {

// A value's strings, from the registry key of each display adapter.
std::vector<std::wstring> of_each_adapter(const wchar_t* value) {
  constexpr int kMostAdapters = 32;
  std::vector<std::wstring> found;
  for (int index = 0; index < kMostAdapters; ++index) {
    const std::filesystem::path key = to_path(
        formatted(R"(SYSTEM\CurrentControlSet\Control\Class\{{4d36e968-e325-11ce-bfc1-08002be10318}}\{:04})", index));
    std::wstring text(8192, L'\0');
    auto bytes = static_cast<DWORD>(text.size());  // Half of it, which leaves terminators.
    if (RegGetValueW(HKEY_LOCAL_MACHINE, key.c_str(), value, RRF_RT_REG_SZ | RRF_RT_REG_MULTI_SZ, nullptr, text.data(),
                     &bytes) != ERROR_SUCCESS) {
      continue;
    }
    for (const wchar_t* at = text.c_str(); *at != 0; at += wcslen(at) + 1) found.emplace_back(at);
  }
  return found;
}

}  // namespace

std::vector<std::filesystem::path> vulkan_driver_places() {
  const std::vector<std::wstring> manifests = of_each_adapter(L"VulkanDriverName");
  return {manifests.begin(), manifests.end()};
}

std::string gpu_hardware_stamp() {
  std::wstring stamp;
  for (const wchar_t* value : {L"MatchingDeviceId", L"DriverVersion"}) {
    for (const std::wstring& each : of_each_adapter(value)) stamp += each;
  }
  return to_utf8(stamp);
}

}  // namespace surefoot
