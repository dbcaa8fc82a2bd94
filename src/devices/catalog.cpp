#include "devices/catalog.h"

#include "base/error.h"
#include "base/library.h"
#include "base/processor.h"
#include "devices/module.h"
#include "devices/verdicts.h"

namespace surefoot {

std::span<const KnownDevice> known_devices() {
  // The extensions match the options in backends/cpu/CMakeLists.txt.
  static const std::vector<KnownDevice> devices = {
#if defined(__aarch64__) || defined(_M_ARM64)
      {"cpu:i8mm", "cpu-i8mm", {"dotprod", "i8mm"}},
      {"cpu:dotprod", "cpu-dotprod", {"dotprod"}},
#else
      {"cpu:avx512",
       "cpu-avx512",
       {"avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni"}},
      {"cpu:avxvnni", "cpu-avxvnni", {"avx", "avx2", "fma", "f16c", "avxvnni"}},
      {"cpu:avx2", "cpu-avx2", {"avx", "avx2", "fma", "f16c"}},
#endif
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
    const std::filesystem::path file = folder / module_file_name(device.module);
    const std::shared_ptr<Backend> backend = load_module(file);
    verdict.info = backend->devices().at(0);
    verdict.name = verdict.info.name;
    verdict.code = "usable";
    verdict.connect = [backend](const CancelFlag&) { return std::shared_ptr(backend); };
    verdict.identity = formatted("{} {} {}", verdict.id, verdict.name, stamp_of(file));
    return verdict;
  } catch (const Error& error) {
    verdict.code = "module_failed";
    verdict.reason = error.what();
    return verdict;
  }
}

}  // namespace surefoot
