#include "gpu/drivers/cuda/api.h"

#include <mutex>
#include <tuple>

#include "base/error.h"
#include "base/process.h"
#include "gpu/driver_library.h"
#include "gpu/drivers/cuda/images.h"

namespace surefoot::gpu::cuda {
namespace {

#ifdef _WIN32
constexpr const char* kDriverName = "nvcuda.dll";
#else
constexpr const char* kDriverName = "libcuda.so.1";
#endif

constexpr DriverLibrary kDriver = {"SUREFOOT_CUDA_DRIVER", kDriverName, "NVIDIA driver",
                                   "if this machine has an NVIDIA card, install its driver. No CUDA toolkit is needed"};

// What a user can do about it, or know of it.
const char* advice_on(CUresult result) {
  switch (result) {
    case CUDA_ERROR_STUB_LIBRARY:
      return "the library that was found is a CUDA toolkit's stub; take its folder off the library path";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "the parts of NVIDIA's driver differ in version, as after an update; restart the machine";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return "another program has the card to itself";
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
      return "this build has no machine code for the card, and the driver made none; update Surefoot";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
      return "the system's watchdog reset the card";
    case CUDA_ERROR_ECC_UNCORRECTABLE:
      return "the card's memory is faulty";
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_LAUNCH_FAILED:
      return "a kernel crashed, or the card was lost";
    default:
      return "try restarting the machine, or updating the driver";
  }
}

}  // namespace

const Api& Api::shared() {
  static std::mutex mutex;
  static const Api* api = nullptr;
  static uint64_t owner = 0;
  const std::scoped_lock lock(mutex);
  if (api != nullptr && owner != process_id()) {
    fail(SF_ERROR_DEVICE, "CUDA was started before a fork, and cannot be used after one; let drivers run in a worker");
  }
  if (api == nullptr) {
    api = new Api();
    owner = process_id();
    pin_own_library();
  }
  return *api;
}

#define SUREFOOT_FIND(name, suffix) name = reinterpret_cast<decltype(name)>(library_->symbol("cu" #name suffix));

Api::Api() : library_(kDriver.open()) {
  SUREFOOT_CUDA_QUERIES(SUREFOOT_FIND)
#ifdef _WIN32
  SUREFOOT_FIND(DeviceGetLuid, "")
#endif
  try {
    start();
  } catch (...) {
    std::ignore = library_.release();  // A driver that failed to start may still have threads.
    throw;
  }
}

void Api::start() {
  CUresult started = CUDA_SUCCESS;
  start_without_signals([&] { started = Init(0); });
  if (started == CUDA_ERROR_NO_DEVICE) return;
  check(started, "start");
  check(DriverGetVersion(&version_), "start");
  check(DeviceGetCount(&device_count_), "list the cards");
  if (is_recent()) {
    SUREFOOT_CUDA_ACTIONS(SUREFOOT_FIND)
  }
  if (has_early_launches()) SUREFOOT_FIND(GraphAddDependencies_v2, "")
}

#undef SUREFOOT_FIND

// Machine code runs on any driver of its toolkit's major version.
bool Api::is_recent() const { return version_ / 1000 >= built().toolkit; }

void Api::check(CUresult result, std::string_view action) const {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) fail(SF_ERROR_OUT_OF_MEMORY, "out of GPU memory: CUDA could not {}", action);
  const char* name = nullptr;
  const bool is_known = GetErrorName(result, &name) == CUDA_SUCCESS && name != nullptr;
  fail(SF_ERROR_DEVICE, "CUDA could not {} ({}): {}", action,
       is_known ? std::string(name) : formatted("error {}", static_cast<int>(result)), advice_on(result));
}

}  // namespace surefoot::gpu::cuda
