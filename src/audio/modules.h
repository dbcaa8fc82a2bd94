// Which of the system's audio modules a source goes to.
#pragma once

#include <string_view>
#include <vector>

#include "audio/audio_source.h"

namespace surefoot {

struct AudioModule {
  std::string_view name;
  bool needs_seeking = false;
  // Whether the next module gets what this one finds damaged, and what it does not know.
  bool hands_on_damaged = false;
  bool hands_on_unknown = false;
  bool stands_in = false;   // It is only for when none before it loads.
  std::string_view advice;  // For when it does not load. Empty if another does all that it does.
};

// In the order to try them.
std::vector<AudioModule> modules_for(const AudioSource& source);

}  // namespace surefoot
