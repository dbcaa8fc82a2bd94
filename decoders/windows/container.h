// Media Foundation picks a reader by a file's extension, and here the contents decide. Left to try all its readers, it
// would try those of playlists too, which name other files and URLs.
#pragma once

#include <optional>

#include "decoders/stream.h"

namespace surefoot::decoder {

struct Container {
  const char* name;
  const wchar_t* file_name;    // One with the extension of its reader.
  double longest_gap = 0;      // In seconds. A longer jump of its timestamps is a clock that was set anew.
  bool states_length = false;  // Exactly, if it has one track.
  int64_t start = 0;           // After any tags and padding, which not every reader passes over.
};

// Nothing for what holds no audio of its own. It fails for an MP4 that has lost its index.
std::optional<Container> recognise_container(const sfa_source& source);

}  // namespace surefoot::decoder
