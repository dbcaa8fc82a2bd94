// The state behind the stand-in's API: contexts, and streams whose work is done only when someone waits for it.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <variant>

#include "gpu/cuda/block.h"

struct CUctx_st {
  int card = 0;
  int references = 0;
  int objects = 0;  // That were made in it, and are not destroyed yet.
  int busy_streams = 0;
  CUresult failure = CUDA_SUCCESS;  // After a kernel's fault, every call gives it.
};

struct CUevent_st {
  std::optional<std::chrono::steady_clock::time_point> time;
};

namespace surefoot::stand_in {

struct Copy {
  CUdeviceptr to;
  CUdeviceptr from;
  size_t bytes;
};

using Command = std::variant<Launch, Copy, CUevent>;

// Throws a Fault unless the range is within one block of the card's memory, or of the host's that is pinned.
std::byte* reach(CUdeviceptr address, size_t bytes);

// Logs a mistake of the caller's, and gives `result` back.
CUresult misuse(CUresult result, const std::string& what);

enum class Needs { kNothing, kStart, kContext, kSoundContext };

// Runs one call of the API under its lock, after any fault that the settings ask for. `body` gets the current context.
CUresult answer(const char* function, Needs needs, const std::function<CUresult(CUcontext)>& body);

}  // namespace surefoot::stand_in
