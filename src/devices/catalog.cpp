#include "devices/catalog.h"

#include "base/error.h"
#include "base/processor.h"
#include "devices/gpu_settings.h"

namespace surefoot {

std::span<const KnownDevice> known_devices() {
  // The extensions match the options in backends/cpu/CMakeLists.txt.
  static const std::vector<KnownDevice> devices = {
      {"cpu:avx512",
       "cpu-avx512",
       {"avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni"}},
      {"cpu:avx2", "cpu-avx2", {"avx", "avx2", "fma", "f16c"}},
      {"cpu:baseline", "cpu-baseline", {}},
      {"reference", "reference", {}},
  };
  return devices;
}

Verdict probe(const KnownDevice& device, const std::filesystem::path& folder) {
  Verdict verdict{.id = std::string(device.id), .name = processor_name()};
  std::string lacking;
  for (const std::string_view extension : device.extensions) {
    if (!processor_has(extension)) lacking += formatted("{}{}", lacking.empty() ? "" : ", ", extension);
  }
  if (!lacking.empty()) {
    verdict.code = "missing_instructions";
    verdict.reason = "the processor or the operating system lacks " + lacking;
    return verdict;
  }

  try {
    auto backend = std::make_shared<const Backend>(folder / module_file_name(device.module));
    const sfp_device_info info = backend->devices().at(0);
    return {verdict.id, info.name, "usable", "", info, 0, std::move(backend)};
  } catch (const Error& error) {
    verdict.code = "module_failed";
    verdict.reason = error.what();
    return verdict;
  }
}

std::vector<Verdict> probe_gpus(std::string_view api, const std::filesystem::path& folder) {
  const auto none = [&](const char* code, const std::string& reason) {
    return std::vector<Verdict>{{.id = std::string(api), .code = code, .reason = reason}};
  };
  const std::filesystem::path module = folder / module_file_name(api);
  std::error_code unreadable;
  if (!exists(module, unreadable) && !unreadable) {
    return none("no_backend", formatted("this build has no {} back end", api));
  }

  std::shared_ptr<const Backend> backend;
  std::vector<sfp_device_info> found;
  try {
    backend = std::make_shared<const Backend>(module);
    found = backend->devices();
  } catch (const Error& error) {
    return none(backend ? "no_driver" : "module_failed", error.what());
  }
  if (found.empty()) return none("no_device", formatted("no {} driver has found a device", api));

  std::vector<Verdict> verdicts;
  for (sfp_device_info& info : found) {
    const auto index = static_cast<uint32_t>(verdicts.size());
    const bool usable = info.objection[0] == '\0';
    info.features &= ~disabled_features();
    verdicts.push_back({formatted("{}:{}", api, index), info.name, usable ? "usable" : "unsuitable", info.objection,
                        info, index, usable ? backend : nullptr});
  }
  return verdicts;
}

}  // namespace surefoot
