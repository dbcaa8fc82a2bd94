// Where a window may hold speech.
//
// Whisper invents words for silence and for steady noise, often with confidence. Speech rises and falls within a
// second or so, in some range of pitch; silence, hiss, rumble and hum do not, however loud they are. The tones of a
// telephone do, but unlike a voice they hold their level exactly, and so do knocks and typing, which do not hold it at
// all.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "audio/log_mel.h"

namespace surefoot {

class Activity {
 public:
  struct Stretch {
    size_t first;
    size_t end;
  };

  // Of the first `hops` of a spectrogram that has not been normalised.
  Activity(const Spectrogram& spectrogram, size_t hops);

  // From the first to the last active hop among some, if there are enough of them for a syllable and the window has
  // more than knocks.
  [[nodiscard]] std::optional<Stretch> within(size_t first, size_t end) const;
  // The same, but without the clicks that stand apart at either end.
  [[nodiscard]] std::optional<Stretch> sustained_within(size_t first, size_t end) const;

 private:
  std::vector<bool> active_;
  bool has_vowel_ = false;
};

}  // namespace surefoot
