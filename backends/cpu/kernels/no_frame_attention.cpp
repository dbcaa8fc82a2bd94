// Arm multiplies 16-bit integers no faster than floats, so an encoder's attention is left to attention.cpp.

#include "cpu/kernels/kernels.h"

namespace surefoot::cpu {

const FrameKernels* frame_kernels() { return nullptr; }

}  // namespace surefoot::cpu
