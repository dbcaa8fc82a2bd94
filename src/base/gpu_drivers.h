// What the system says of its GPU drivers, without loading any.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace surefoot {

// The manifests, or folders of them, that the Vulkan loader reads unless the environment names others.
std::vector<std::filesystem::path> vulkan_driver_places();

// It changes when NVIDIA's driver is updated.
std::string nvidia_driver_stamp();

// It changes when a display driver is updated, or Direct3D itself.
std::string direct3d_stamp();

// It changes with Direct3D's shader compiler alone. Only Windows has this.
std::string shader_compiler_stamp();

// It changes when a GPU is added or removed. On Linux it does with each boot too, which may have mended a driver.
std::string gpu_hardware_stamp();

// The PCI vendor ids of the display controllers, whether or not they have a driver.
std::vector<uint32_t> gpu_vendors();

// Between the paths of a list in an environment variable.
#ifdef _WIN32
inline constexpr char kPathListSeparator = ';';
#else
inline constexpr char kPathListSeparator = ':';
#endif

}  // namespace surefoot
