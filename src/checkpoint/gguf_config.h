// What a GGUF file's metadata says about its model.
#pragma once

#include <string>

#include "checkpoint/checkpoint.h"
#include "checkpoint/families.h"
#include "checkpoint/gguf_parts.h"

namespace surefoot {

// "general.name", or else the file's name.
std::string read_gguf_name(const Gguf& gguf);

// Refuses by name an architecture that is not known.
const Family& read_gguf_family(const Gguf& gguf);

// Also refuses by name a feature that DecoderConfig cannot express.
DecoderConfig read_gguf_config(const GgufParts& parts);

SamplingDefaults read_gguf_sampling(const Gguf& gguf);

}  // namespace surefoot
