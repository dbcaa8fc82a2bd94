// Times a device on some of a model's own layers, and scales that up to the whole model.
#pragma once

#include "devices/verdicts.h"
#include "models/network.h"
#include "runtime/pipeline.h"

namespace surefoot {

// An encoder's frames take the place of a prompt's tokens. Prefill is left out if decode gives fewer than
// `least_decode` tokens a second, since it would then take long.
Speed measure_speed(const Choice& choice, const Network& network, double least_decode, const Control& control);

}  // namespace surefoot
