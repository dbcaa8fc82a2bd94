// Times a device on some of a model's own layers, and scales that up to the whole model.
#pragma once

#include "devices/verdicts.h"
#include "models/decoder.h"
#include "runtime/pipeline.h"

namespace surefoot {

// Prefill is left out if decode gives fewer than `least_decode` tokens a second, since it would then take long.
Speed measure_speed(const Choice& choice, const Decoder& decoder, double least_decode, const Control& control);

}  // namespace surefoot
