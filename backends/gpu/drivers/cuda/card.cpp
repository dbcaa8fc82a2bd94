#include "gpu/drivers/cuda/card.h"

#include <algorithm>

#include "base/error.h"
#include "base/process.h"
#include "common/device.h"
#include "gpu/cuda/shapes.h"
#include "gpu/drivers/cuda/images.h"

namespace surefoot::gpu::cuda {
namespace {

template <size_t kSize>
void write_text(char (&field)[kSize], std::string_view text) {
  field[text.copy(field, kSize - 1)] = '\0';
}

std::string capability_text(int architecture) { return formatted("{}.{}", architecture / 10, architecture % 10); }

// The one that the driver will choose, or 0. Machine code runs on later chips of its own major version, and PTX on any.
int architecture_for(int capability) {
  int chosen = 0;
  for (const int each : built().machine_code) {
    if (each / 10 == capability / 10 && each <= capability) chosen = each;
  }
  return chosen == 0 && capability >= built().ptx ? built().ptx : chosen;
}

// The smallest Turing chips take the tensor cores' instructions, but have none, and run them slower than dp4a.
bool has_tensor_cores(int architecture, std::string_view name) {
  constexpr std::array kWithout = {"GTX 16", "MX450", "MX550",  " T400",  " T500",
                                   " T550",  " T600", " T1000", " T1200", " T2000"};
  const auto is_named = [&](const char* part) { return name.find(part) != std::string_view::npos; };
  return architecture > 75 || (architecture == 75 && std::ranges::none_of(kWithout, is_named));
}

class Survey {
 public:
  Survey(const Api& api, int index) : api_(api) { api_.check(api_.DeviceGet(&device_, index), kAction); }

  [[nodiscard]] sfp_device_info run() const {
    sfp_device_info info{
        .kind = attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0 ? SFP_DEVICE_INTEGRATED : SFP_DEVICE_DISCRETE,
        .subgroup_size = kLanes,
        .vendor = 0x10DE};
    api_.check(api_.DeviceGetName(info.name, sizeof info.name - 1, device_), kAction);
    size_t bytes = 0;
    api_.check(api_.DeviceTotalMem(&bytes, device_), kAction);
    info.total_bytes = bytes;
    write_text(info.card, identity());
    write_text(info.driver, formatted("{}, compute capability {}", driver_text(), capability_text(capability())));
    write_text(info.objection, objection());

    const int architecture = architecture_for(capability());
    if (architecture >= 61) info.features |= SFP_FEATURE_INTEGER_DOT;
    if (has_tensor_cores(architecture, info.name)) info.features |= SFP_FEATURE_COOPERATIVE_MATRIX;
    if (architecture >= 90 && api_.has_early_launches()) info.features |= SFP_FEATURE_EARLY_LAUNCH;
    return info;
  }

 private:
  static constexpr const char* kAction = "describe the card";

  [[nodiscard]] int attribute(CUdevice_attribute which) const {
    int value = 0;
    api_.check(api_.DeviceGetAttribute(&value, which, device_), kAction);
    return value;
  }

  [[nodiscard]] int capability() const {
    return (10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }

  [[nodiscard]] std::string driver_text() const {
    return formatted("CUDA {}.{}", api_.version() / 1000, api_.version() % 1000 / 10);
  }

  // As the other APIs name it.
  [[nodiscard]] std::string identity() const {
#ifdef _WIN32
    std::array<char, 8> luid = {};
    unsigned int nodes = 0;
    if (api_.DeviceGetLuid(luid.data(), &nodes, device_) == CUDA_SUCCESS) {
      std::string text = "luid:";
      for (const char byte : luid) text += formatted("{:02x}", static_cast<uint8_t>(byte));
      return text;
    }
#endif
    return formatted("pci:{:04x}:{:02x}:{:02x}.0", attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                     attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID), attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
  }

  // An old card comes first, since no update of its driver would help.
  [[nodiscard]] std::string objection() const {
    const int oldest = built().machine_code.front();
    if (capability() < oldest) {
      return formatted(
          "the card is too old for this build's CUDA kernels: it has compute capability {}, and they need {}; use it "
          "through Vulkan",
          capability_text(capability()), capability_text(oldest));
    }
    if (architecture_for(capability()) == 0) {
      return formatted("this build has no CUDA kernels for compute capability {}; use a build for all cards, or Vulkan",
                       capability_text(capability()));
    }
    if (!api_.is_recent()) {
      return formatted("its driver is too old: it has {}, and {}.0 is needed; update NVIDIA's driver", driver_text(),
                       built().toolkit);
    }
    if (attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_PROHIBITED) {
      return "its compute mode forbids CUDA; an administrator can allow it with nvidia-smi --compute-mode=DEFAULT";
    }
    return {};
  }

  const Api& api_;
  CUdevice device_ = 0;
};

// One card that is full, or in another program's hands, must not cost the others their place in the list.
void measure_memory(const Api& api, int index, sfp_device_info& info) {
  try {
    const CardContext context(api, index);
    size_t free = 0;
    size_t total = 0;
    context.call("measure the card's memory", api.MemGetInfo, &free, &total);
    info.free_bytes = free;
  } catch (const Error& error) {
    if (error.status() == SF_ERROR_OUT_OF_MEMORY) return;
    write_text(info.objection, error.what());
    info.objection_may_pass = 1;
  }
}

}  // namespace

sfp_device_info describe_card(const Api& api, int index) { return Survey(api, index).run(); }

CardContext::CardContext(const Api& driver, int index) : api(driver) {
  api.check(api.DeviceGet(&device_, index), "open the card");
  start_without_signals([&] { api.check(api.DevicePrimaryCtxRetain(&handle_, device_), "open the card"); });
}

CardContext::~CardContext() { api.DevicePrimaryCtxRelease(device_); }

CardContext::Scope::Scope(const CardContext& context) noexcept
    : api_(context.api), result_(api_.CtxPushCurrent(context.handle_)) {}

CardContext::Scope::~Scope() {
  CUcontext popped = nullptr;
  if (result_ == CUDA_SUCCESS) api_.CtxPopCurrent(&popped);
}

}  // namespace surefoot::gpu::cuda

std::vector<sfp_device_info> surefoot::backend::list_devices() {
  const gpu::cuda::Api& api = gpu::cuda::Api::shared();
  std::vector<sfp_device_info> devices;
  for (int index = 0; index < api.device_count(); ++index) {
    sfp_device_info& info = devices.emplace_back(gpu::cuda::describe_card(api, index));
    if (info.objection[0] == '\0') gpu::cuda::measure_memory(api, index, info);
  }
  return devices;
}
