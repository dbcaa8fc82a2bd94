// NEON with dot products: Cortex-A55 and A75, Neoverse N1, Apple's M1 and later. See isa.h for what each primitive
// means.
#pragma once

#include "cpu/isa/sdot.h"

namespace surefoot::cpu {

template <int kCodeBits>
using DotFor = QuadDot;

}  // namespace surefoot::cpu
