#include "base/gpu_drivers.h"

#include <unistd.h>

#include <fstream>
#include <set>
#include <sstream>

#include "base/environment.h"

namespace surefoot {

std::vector<std::filesystem::path> vulkan_driver_places() {
  const auto setting = [](const char* name, const std::string& otherwise) {
    const std::string value = environment_variable(name);
    return (value.empty() ? otherwise : value) + ':';
  };
  const std::string home = environment_variable("HOME");
  std::istringstream roots(setting("XDG_CONFIG_HOME", home + "/.config") + setting("XDG_CONFIG_DIRS", "/etc/xdg") +
                           "/usr/local/etc:/etc:" + setting("XDG_DATA_HOME", home + "/.local/share") +
                           setting("XDG_DATA_DIRS", "/usr/local/share:/usr/share"));
  std::vector<std::filesystem::path> places;
  for (std::string root; std::getline(roots, root, ':');) {
    if (!root.empty()) places.emplace_back(root + "/vulkan/icd.d");
  }
  return places;
}

std::string nvidia_driver_stamp() {
  std::string version;
  std::getline(std::ifstream("/proc/driver/nvidia/version"), version);
  return version;
}

std::string direct3d_stamp() { return ""; }

std::string gpu_hardware_stamp() {
  std::set<std::string> names;
  for (const char* folder : {"/dev/dri", "/dev/dri/by-path", "/proc/driver/nvidia/gpus"}) {
    std::error_code absent;
    for (std::filesystem::directory_iterator at(folder, absent), end; at != end; at.increment(absent)) {
      names.insert(at->path().filename().string() + (access(at->path().c_str(), W_OK) == 0 ? "+" : "-"));
    }
  }
  std::string stamp;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> stamp;
  for (const std::string& name : names) stamp += name;
  return stamp;
}

std::vector<uint32_t> gpu_vendors() {
  constexpr uint32_t kDisplayClass = 3;
  const auto number_in = [](const std::filesystem::path& file) {
    uint32_t number = 0;
    std::ifstream(file) >> std::hex >> number;
    return number;
  };
  std::vector<uint32_t> vendors;
  std::error_code absent;
  for (std::filesystem::directory_iterator at("/sys/bus/pci/devices", absent), end; at != end; at.increment(absent)) {
    if (number_in(at->path() / "class") >> 16 == kDisplayClass) vendors.push_back(number_in(at->path() / "vendor"));
  }
  return vendors;
}

}  // namespace surefoot
