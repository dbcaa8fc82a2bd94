// Whisper's network as a transcription sees it: it hears a window, and then scores lines of tokens against that.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "audio/log_mel.h"
#include "checkpoint/vocabulary.h"

namespace surefoot::speech {

using Line = std::vector<Token>;

// One head of the decoder's attention to the frames, among those that follow the time of the words.
struct AlignmentHead {
  size_t size = 0;
  std::vector<float> queries;  // [token][feature]
  std::vector<float> keys;     // [feature][frame]
};

class Listener {
 public:
  // It may overwrite the logits. After a failover it is called again for the rows that it has had.
  using OnLogits = std::function<void(size_t line, size_t row, std::span<float> logits)>;

  Listener() = default;
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  virtual ~Listener() = default;

  // A window's normalised spectrogram. `will_align` prepares for `align`.
  virtual void hear(const Spectrogram& spectrogram, bool will_align) = 0;

  // Gives the logits of each line's last `rows` positions. What a line shares with one of the last call's is not
  // evaluated again, so a search need know nothing of caches.
  virtual void score(std::span<const Line> lines, size_t rows, const OnLogits& on_logits) = 0;

  // Scores every position of a line. The result is valid until the next call.
  virtual std::span<const AlignmentHead> align(const Line& line, const OnLogits& on_logits) = 0;
};

}  // namespace surefoot::speech
