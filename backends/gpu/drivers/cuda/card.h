// A card as the driver describes it, and a context on one.
#pragma once

#include <functional>
#include <memory>

#include "gpu/driver.h"
#include "gpu/drivers/cuda/api.h"

namespace surefoot::gpu::cuda {

// All but its free memory, which takes a context to find.
sfp_device_info describe_card(const Api& api, int index);

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

// The card's primary context, which an app that uses CUDA itself shares.
class CardContext {
 public:
  // Calls come from any thread, which may have a context of the app's. This one is current for a scope's life.
  class Scope {
   public:
    explicit Scope(const CardContext& context) noexcept;
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    [[nodiscard]] CUresult result() const { return result_; }

   private:
    const Api& api_;
    CUresult result_;
  };

  CardContext(const Api& driver, int index);
  ~CardContext();
  CardContext(const CardContext&) = delete;
  CardContext& operator=(const CardContext&) = delete;

  [[nodiscard]] CUcontext handle() const { return handle_; }

  template <typename Function, typename... Arguments>
  CUresult attempt(Function function, Arguments... arguments) const noexcept {
    const Scope scope(*this);
    return scope.result() == CUDA_SUCCESS ? function(arguments...) : scope.result();
  }

  template <typename Function, typename... Arguments>
  void call(std::string_view action, Function function, Arguments... arguments) const {
    api.check(attempt(function, arguments...), action);
  }

  // Of a function that gives a handle through its first argument.
  template <typename Handle, typename Create, typename... Arguments>
  Owned<Handle> create(std::string_view action, CUresult(CUDAAPI* destroy)(Handle), Create function,
                       Arguments... arguments) const {
    Handle handle = nullptr;
    call(action, function, &handle, arguments...);
    return {handle, [this, destroy](Handle made) { attempt(destroy, made); }};
  }

  const Api& api;

 private:
  CUdevice device_ = 0;
  CUcontext handle_ = nullptr;
};

}  // namespace surefoot::gpu::cuda
