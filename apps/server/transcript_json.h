// A transcript in the JSON of OpenAI's audio routes.
#pragma once

#include <span>
#include <string>
#include <surefoot/speech.hpp>

#include "server/json.h"

namespace surefoot::server {

// All their text, with no space around it.
std::string text_of(std::span<const Segment> segments);

// The members `segments` and `words` of verbose_json.
Json segments_json(std::span<const Segment> segments, const Tokenizer& tokenizer);
Json words_json(std::span<const Segment> segments);

}  // namespace surefoot::server
