#include "base/gpu_drivers.h"

#include "base/file_system.h"
#include "base/formatted.h"
#include "base/path.h"
#include "base/windows/system.h"

namespace surefoot {
namespace {

// Device setup classes.
constexpr const char* kAdapters = "4d36e968-e325-11ce-bfc1-08002be10318";
constexpr const char* kSoftwareComponents = "5c4c3332-344d-483c-8739-259e934c9cc8";

// A value's strings, from the registry key of each device of a class.
std::vector<std::wstring> of_each(const char* device_class, const wchar_t* value) {
  constexpr int kMostDevices = 128;
  const auto get_value = SUREFOOT_DESKTOP_FUNCTION("advapi32.dll", RegGetValueW);
  std::vector<std::wstring> found;
  for (int index = 0; get_value && index < kMostDevices; ++index) {
    const std::filesystem::path key =
        to_path(formatted(R"(SYSTEM\CurrentControlSet\Control\Class\{{{}}}\{:04})", device_class, index));
    std::wstring text(8192, L'\0');
    auto bytes = static_cast<DWORD>(text.size());  // Half of it, which leaves terminators.
    if (get_value(HKEY_LOCAL_MACHINE, key.c_str(), value, RRF_RT_REG_SZ | RRF_RT_REG_MULTI_SZ, nullptr, text.data(),
                  &bytes) != ERROR_SUCCESS) {
      continue;
    }
    for (const wchar_t* at = text.c_str(); *at != 0; at += wcslen(at) + 1) found.emplace_back(at);
  }
  return found;
}

// Older drivers register here. A value's name is a manifest, which counts if its data is 0.
void add_registered_manifests(std::vector<std::filesystem::path>& manifests) {
  const auto open_key = SUREFOOT_DESKTOP_FUNCTION("advapi32.dll", RegOpenKeyExW);
  const auto value_at = SUREFOOT_DESKTOP_FUNCTION("advapi32.dll", RegEnumValueW);
  const auto close_key = SUREFOOT_DESKTOP_FUNCTION("advapi32.dll", RegCloseKey);
  HKEY key = nullptr;
  if (!open_key || !value_at || !close_key ||
      open_key(HKEY_LOCAL_MACHINE, LR"(SOFTWARE\Khronos\Vulkan\Drivers)", 0, KEY_QUERY_VALUE, &key) != ERROR_SUCCESS) {
    return;
  }
  const std::unique_ptr<HKEY__, decltype(&RegCloseKey)> closer(key, close_key);
  std::wstring name(16384, L'\0');
  LSTATUS status = ERROR_SUCCESS;
  for (DWORD index = 0; status == ERROR_SUCCESS || status == ERROR_MORE_DATA; ++index) {
    auto length = static_cast<DWORD>(name.size());
    DWORD data = 1;
    DWORD bytes = sizeof data;
    status = value_at(key, index, name.data(), &length, nullptr, nullptr, reinterpret_cast<BYTE*>(&data), &bytes);
    if (status == ERROR_SUCCESS && data == 0) manifests.emplace_back(name.substr(0, length));
  }
}

}  // namespace

std::vector<std::filesystem::path> vulkan_driver_places() {
  std::vector<std::filesystem::path> manifests;
  for (const char* device_class : {kAdapters, kSoftwareComponents}) {
    for (const std::wstring& manifest : of_each(device_class, L"VulkanDriverName")) manifests.emplace_back(manifest);
  }
  add_registered_manifests(manifests);
  return manifests;
}

std::string nvidia_driver_stamp() { return gpu_hardware_stamp(); }

std::string direct3d_stamp() {
  return formatted("{} {} {} {}", gpu_hardware_stamp(), entry_at(system_folder() / "d3d12.dll").modified,
                   entry_at(system_folder() / "d3d12core.dll").modified, shader_compiler_stamp());
}

std::string shader_compiler_stamp() {
  const FolderEntry compiler = entry_at(system_folder() / "d3dcompiler_47.dll");
  return formatted("{} {}", compiler.size, compiler.modified);
}

std::string gpu_hardware_stamp() {
  std::wstring stamp;
  for (const wchar_t* value : {L"MatchingDeviceId", L"DriverVersion"}) {
    for (const std::wstring& each : of_each(kAdapters, value)) stamp += each;
  }
  return to_utf8(stamp);
}

std::vector<uint32_t> gpu_vendors() {
  std::vector<uint32_t> vendors;
  for (const std::wstring& id : of_each(kAdapters, L"MatchingDeviceId")) {
    if (_wcsnicmp(id.c_str(), L"pci\\ven_", 8) == 0) vendors.push_back(std::wcstoul(&id[8], nullptr, 16));
  }
  return vendors;
}

}  // namespace surefoot
