#include "backends/subjects.h"

#include <algorithm>
#include <cstdio>
#include <map>

#include "base/environment.h"
#include "devices/discovery.h"
#include "devices/module.h"
#include "support/support.h"

namespace surefoot::test {
namespace {

// Between them they reach every variant of every kernel, with staged uploads and without.
const std::map<std::string, uint32_t>& gpu_subjects() {
  static const std::map<std::string, uint32_t> subjects = {
      {"vulkan_base", 0},
      {"vulkan_subgroups", SFP_FEATURE_SUBGROUPS},
      {"vulkan_integer_dot", SFP_FEATURE_INTEGER_DOT},
      {"vulkan_integer_dot_subgroups", SFP_FEATURE_INTEGER_DOT | SFP_FEATURE_SUBGROUPS},
      {"vulkan_fp16", SFP_FEATURE_FP16},
      {"vulkan_fp16_subgroups", SFP_FEATURE_FP16 | SFP_FEATURE_SUBGROUPS},
      {"vulkan_cooperative_matrix", SFP_FEATURE_COOPERATIVE_MATRIX | SFP_FEATURE_SUBGROUPS},
      {"d3d12_base", 0},
      {"d3d12_unified_memory", SFP_FEATURE_UNIFIED_MEMORY},
      {"cuda_base", 0},
      {"cuda_integer_dot", SFP_FEATURE_INTEGER_DOT},
      {"cuda_cooperative_matrix", SFP_FEATURE_COOPERATIVE_MATRIX | SFP_FEATURE_INTEGER_DOT}};
  return subjects;
}

struct Subject {
  std::shared_ptr<Backend> backend;
  uint32_t index = 0;
  std::string lack;  // Why it cannot be tested.
};

Subject find_gpu(const std::string& name) {
  const std::string chosen = environment_variable("SUREFOOT_TEST_GPU");
  // Numbered as `surefoot devices` has them, and so in a worker.
  const DeviceRequest request{.module_folder = module_folder(), .cache = ""};
  const Verdict gpu = Discovery(request, Discovery::Listing::kFresh)
                          .gpus(name.substr(0, name.find('_')), {})
                          .at(chosen.empty() ? 0 : std::stoul(chosen));
  if (!gpu.is_usable()) fail(SF_ERROR_DEVICE, "{}", gpu.reason);
  Subject subject{gpu.connect(nullptr), gpu.index};
  const sfp_device_info& info = gpu.info;
  if ((features_of(name) & ~info.features) != 0) {
    subject.lack = formatted("{} or this build lacks the features of {}", info.name, name);
    std::printf("[ TIER     ] %s did not run: %s\n", name.c_str(), subject.lack.c_str());
  } else {
    std::printf("[ TIER     ] %s ran on %s (%s), with subgroups of %u\n", name.c_str(), info.name, info.driver,
                info.subgroup_size);
  }
  return subject;
}

Subject find_tier(const std::string& name) {
  const KnownDevice& known = *std::ranges::find(known_devices(), name, &KnownDevice::id);
  const Verdict verdict = probe(known, module_folder());
  if (verdict.code == "missing_instructions" && !name.starts_with("cpu:avx")) {  // Arm's tiers have no twins.
    return {.lack = formatted("{} did not run: {}", name, verdict.reason)};
  }
  if (verdict.code == "missing_instructions") {
    std::printf("[ TIER     ] %s ran over portable twins of its instructions, not natively\n", name.c_str());
    return {load_module(module_folder() / module_file_name(formatted("{}-twin", known.module)))};
  }
  if (!verdict.is_usable()) fail(SF_ERROR_DEVICE, "{}", verdict.reason);
  std::printf("[ TIER     ] %s ran natively\n", name.c_str());
  return {verdict.connect(nullptr)};
}

const Subject& subject_named(const std::string& name) {
  static std::map<std::string, Subject> found;
  Subject& subject = found[name];
  if (!subject.backend) subject = gpu_subjects().contains(name) ? find_gpu(name) : find_tier(name);
  return subject;
}

// By subject and binding limit.
std::map<std::pair<std::string, uint64_t>, std::shared_ptr<Device>> lent_devices;

}  // namespace

std::vector<std::string> cpu_tiers() {
  std::vector<std::string> devices;
  for (const KnownDevice& known : known_devices()) {
    if (known.id.starts_with("cpu:")) devices.emplace_back(known.id);
  }
  return devices;
}

std::vector<std::string> devices_under_test() {
  std::vector<std::string> devices = cpu_tiers();
  for (const auto& gpu : gpu_subjects()) devices.push_back(gpu.first);
  return devices;
}

uint32_t features_of(const std::string& subject) {
  return gpu_subjects().contains(subject) ? gpu_subjects().at(subject) : 0;
}

std::unique_ptr<Device> open_subject(const std::string& subject, sfp_device_options options) {
  const uint32_t features = features_of(subject);
  const uint32_t in_place = (features & SFP_FEATURE_SUBGROUPS) != 0 ? uint32_t{SFP_FEATURE_UNIFIED_MEMORY} : 0;
  options.features_off = ~(features | in_place | SFP_FEATURE_EARLY_LAUNCH);
  // Each test opens a device, and Direct3D's compiler is too slow to start afresh in each.
  static const std::string cache = environment_variable("SUREFOOT_CACHE_DIR");
  if (subject.starts_with("d3d12")) options.cache_folder = cache.c_str();
  return subject_named(subject).backend->open(subject_named(subject).index, options);
}

std::shared_ptr<Device> borrow_subject(const std::string& subject, uint32_t threads, uint64_t binding_limit) {
  const sfp_device_options options{.threads = threads, .binding_limit = binding_limit};
  if (!gpu_subjects().contains(subject)) return open_subject(subject, options);
  std::shared_ptr<Device>& device = lent_devices[{subject, binding_limit}];
  if (!device) device = open_subject(subject, options);
  return device;
}

void Conformance::TearDown() { lent_devices.clear(); }

void Conformance::SetUp() {
  if (const std::string& lack = subject_named(GetParam()).lack; !lack.empty()) GTEST_SKIP() << lack;
}

}  // namespace surefoot::test
