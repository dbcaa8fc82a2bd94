// What the system says of its GPU drivers, without loading any.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace surefoot {

// The manifests, or folders of them, that the Vulkan loader reads unless the environment names others.
std::vector<std::filesystem::path> vulkan_driver_places();

// It changes when a GPU is added or removed. On Linux it does with each boot too, which may have mended a driver.
std::string gpu_hardware_stamp();

// Between the paths of a list in an environment variable.
#ifdef _WIN32
inline constexpr char kPathListSeparator = ';';
#else
inline constexpr char kPathListSeparator = ':';
#endif

}  // namespace surefoot
