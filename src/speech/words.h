// Cuts segments into words, and times those.
#pragma once

#include <span>
#include <string_view>

#include "speech/segments.h"

namespace surefoot::speech {

// `task` is the tokens that start a window's text, without a prompt, and `language` that of the text. The words lie
// within the first `length` of the window. Each segment's own times are drawn in to its words'.
void add_words(std::span<Segment> segments, Listener& listener, const Line& task, std::string_view language,
               Hops length, const Script& script);

}  // namespace surefoot::speech
