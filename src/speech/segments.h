// From a window's tokens to timed text. Times are in hops of 10 ms.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "speech/listener.h"
#include "text/tokenizer.h"

namespace surefoot::speech {

using Hops = int64_t;

inline constexpr Hops kHopsPerFrame = 2;  // And so for each timestamp.

struct Word {
  Hops start = 0;
  Hops end = 0;
  std::string text;
  float probability = 0;
};

// Its text is valid UTF-8, and has the space that parts it from the segment before. Its words' texts add up to it.
struct Segment {
  Hops start = 0;
  Hops end = 0;
  std::string text;
  Line tokens;  // With its timestamps.
  std::vector<Word> words;

  // Of its window.
  float mean_log_probability = 0;
  float no_speech_probability = 0;
  float temperature = 0;
};

// Between text and a window's tokens.
struct Script {
  const Tokenizer& tokenizer;
  SpeechTokens special;

  // Text tokens alone, whatever it spells.
  [[nodiscard]] Line encode(const std::string& text) const;
  [[nodiscard]] Line text_tokens(std::span<const Token> tokens) const;
  // They may start or end inside a character.
  [[nodiscard]] std::string bytes(std::span<const Token> tokens) const;
  [[nodiscard]] std::string text(std::span<const Token> tokens) const;
  [[nodiscard]] bool ends_inside_character(std::span<const Token> tokens) const;
};

std::string_view trimmed(std::string_view text);

struct Cut {
  std::vector<Segment> segments;  // Some may be blank.
  Hops heard = 0;                 // Above 0. The next window starts here.
};

// A last segment that the window's end has cut off is left to the next window.
Cut cut_at_timestamps(std::span<const Token> tokens, Hops length, const Script& script);

// How many times smaller zlib makes a text. It is high for one that repeats itself.
double compression_ratio(std::string_view text);

// Ends the tokens after the first time that they say a phrase which they then go on repeating.
void cut_off_loop(Line& tokens, const Script& script);

// Parts of at most `most_characters`, cut between words, or of one word where that is longer.
std::vector<Segment> split_by_length(const Segment& segment, size_t most_characters);

}  // namespace surefoot::speech
