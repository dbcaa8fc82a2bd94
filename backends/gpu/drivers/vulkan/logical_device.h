// An open VkDevice, with its functions.
#pragma once

#include <string_view>

#include "gpu/drivers/vulkan/adapter.h"

namespace surefoot::gpu::vulkan {

class LogicalDevice {
 public:
  LogicalDevice(uint32_t index, uint32_t features_off);

  [[nodiscard]] const Adapter& adapter() const { return adapter_; }
  [[nodiscard]] VkDevice handle() const { return handle_.get(); }

  // Calls one of the vkCreate functions, and pairs the result with its vkDestroy.
  template <typename Info, typename Handle>
  Owned<Handle> create(VkResult(VKAPI_PTR* make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                       void(VKAPI_PTR* destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
                       const std::type_identity_t<Info>& info, std::string_view action) const {
    Handle made = VK_NULL_HANDLE;
    check(make(handle(), &info, nullptr, &made), action);
    return own(made, destroy);
  }

  template <typename Handle>
  Owned<Handle> own(Handle made, void(VKAPI_PTR* destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) const {
    return {made, [device = handle(), destroy](Handle doomed) { destroy(device, doomed, nullptr); }};
  }

  SUREFOOT_DEVICE_FUNCTIONS(SUREFOOT_DECLARE_FUNCTION)

 private:
  const Instance& instance_ = Instance::shared();
  Adapter adapter_;
  Owned<VkDevice> handle_;
};

}  // namespace surefoot::gpu::vulkan
