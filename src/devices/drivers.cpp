#include "devices/drivers.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/environment.h"
#include "base/file.h"
#include "base/file_system.h"
#include "base/gpu_drivers.h"
#include "base/path.h"
#include "devices/verdicts.h"

namespace surefoot {
namespace {

std::vector<std::filesystem::path> paths_in(const char* variable) {
  std::vector<std::filesystem::path> paths;
  std::istringstream list(environment_variable(variable));
  for (std::string path; std::getline(list, path, kPathListSeparator);) {
    if (!path.empty()) paths.push_back(to_path(path));
  }
  return paths;
}

// By the rules of the Vulkan loader's "Driver Discovery".
std::vector<std::filesystem::path> vulkan_manifests() {
  std::vector<std::filesystem::path> places = paths_in("VK_DRIVER_FILES");
  if (places.empty()) places = paths_in("VK_ICD_FILENAMES");
  if (places.empty()) {
    places = paths_in("VK_ADD_DRIVER_FILES");
    std::ranges::copy(vulkan_driver_places(), std::back_inserter(places));
  }
  std::vector<std::filesystem::path> manifests;
  for (const std::filesystem::path& place : places) {
    std::error_code absent;
    std::set<std::filesystem::path> files = {place};
    std::ranges::copy(paths_in_folder(place, absent), std::inserter(files, files.end()));
    for (const std::filesystem::path& file : files) {
      const auto is_same = [&](const std::filesystem::path& known) { return is_same_file(known, file); };
      if (file.extension() == ".json" && entry_at(file).kind == FolderEntry::kFile &&
          std::ranges::none_of(manifests, is_same)) {
        manifests.push_back(absolute_path(file));
      }
    }
  }
  return manifests;
}

// A library that is given by its bare name has no stamp, but its manifest is replaced with it.
std::string library_stamp(const std::filesystem::path& manifest) {
  try {
    const nlohmann::json contents = nlohmann::json::parse(read_file(manifest, 1 << 16));
    return stamp_of(manifest.parent_path() / to_path(contents.at("ICD").at("library_path").get<std::string>()));
  } catch (const std::exception&) {
    return "";
  }
}

std::string values_of(std::initializer_list<const char*> variables) {
  std::string values;
  for (const char* variable : variables) values += environment_variable(variable) + '\n';
  return values;
}

std::vector<Driver> vulkan_drivers() {
  const Variables without_layers = {{"VK_LOADER_LAYERS_DISABLE", "~implicit~"}};
  const std::string settings =
      values_of({"SUREFOOT_VULKAN_LOADER", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"});
  std::vector<Driver> drivers;
  for (const std::filesystem::path& manifest : vulkan_manifests()) {
    const std::string path = to_utf8(manifest);
    drivers.push_back({to_utf8(manifest.filename()),
                       formatted("{}{} {} {}", settings, path, stamp_of(manifest), library_stamp(manifest)),
                       {{"VK_DRIVER_FILES", path}, {"VK_ICD_FILENAMES", path}},
                       without_layers});
  }
  if (drivers.empty()) drivers.push_back({.stamp = settings, .without_layers = without_layers});
  return drivers;
}

}  // namespace

std::vector<Driver> installed_drivers(std::string_view api) {
  if (api == "vulkan") return vulkan_drivers();
  if (api == "d3d12") return {Driver{.stamp = direct3d_stamp()}};
  const std::string settings = values_of({"SUREFOOT_CUDA_DRIVER", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"});
  return {Driver{.stamp = settings + nvidia_driver_stamp()}};
}

std::optional<size_t> cards_for(std::string_view api) {
  constexpr uint32_t kNvidia = 0x10DE;
  if (api != "cuda") return std::nullopt;
  return std::max<size_t>(std::ranges::count(gpu_vendors(), kNvidia),
                          environment_variable("SUREFOOT_CUDA_DRIVER").empty() ? 0 : 1);
}

std::string reason_for_no_device(std::string_view api) {
  if (api != "cuda") return formatted("no {} driver has found a device", api);
  return "NVIDIA's driver has found no card; check that one is fitted and turned on, and that CUDA_VISIBLE_DEVICES "
         "does not hide it";
}

Driver joined(const std::vector<Driver>& drivers) {
  Driver all{.stamp = "all"};
  for (const Driver& driver : drivers) all.stamp += driver.stamp;
  return all;
}

}  // namespace surefoot
