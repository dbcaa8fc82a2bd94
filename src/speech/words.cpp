#include "speech/words.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/unicode.h"
#include "speech/alignment.h"
#include "speech/odds.h"

namespace surefoot::speech {
namespace {

// A word's tokens, among all the text tokens of the window. Punctuation adds to its text but not to its time.
struct Spelling {
  std::string text;
  size_t first;
  size_t end;
};

bool is_written_without_spaces(std::string_view language) {
  constexpr auto kLanguages = std::to_array<std::string_view>({"ja", "lo", "my", "th", "yue", "zh"});
  return std::ranges::count(kLanguages, language) > 0;
}

bool is_punctuation(std::string_view text) {
  for (; !text.empty(); text.remove_prefix(first_character(text).length)) {
    if (is_word_character(first_character(text).code)) return false;
  }
  return true;
}

// Whether a mark belongs to the word after it.
bool opens(std::string_view mark, bool spaced) {
  if (trimmed(mark).empty()) return false;
  const auto is_among = [&](std::string_view marks) { return marks.find(trimmed(mark)) != std::string_view::npos; };
  return (mark.starts_with(' ') && is_among("\"'“„«¿¡([{-$£€¥")) || (!spaced && is_among("“「『（《"));
}

bool is_ascii_letter_or_digit(char byte) { return (byte & 0x80) == 0 && is_word_character(byte); }

// A word starts at a space, or in a script without spaces wherever a token starts a character, except
// within a number or a name in Latin letters.
std::vector<Spelling> words_of(std::span<const Token> tokens, size_t offset, bool spaced, const Script& script) {
  std::vector<Spelling> words;
  bool has_only_marks = false;  // The last word.
  const auto needs_more = [&](std::span<const Token> piece) {
    return trimmed(script.bytes(piece)).empty() || script.ends_inside_character(piece);
  };
  for (size_t first = 0, end = 0; first < tokens.size(); first = end) {
    do {
      ++end;
    } while (end < tokens.size() && needs_more(tokens.subspan(first, end - first)));
    const Spelling piece{script.text(tokens.subspan(first, end - first)), offset + first, offset + end};
    if (piece.text.empty()) break;
    const bool is_mark = is_punctuation(piece.text);
    const bool goes_on = spaced || (!words.empty() && is_ascii_letter_or_digit(words.back().text.back()) &&
                                    is_ascii_letter_or_digit(piece.text.front()));
    const bool starts = is_mark ? opens(piece.text, spaced) : !goes_on || piece.text.starts_with(' ');
    if (words.empty() || (starts && !has_only_marks)) {
      words.push_back(piece);
      has_only_marks = is_mark;
      continue;
    }
    words.back().text += piece.text;
    if (is_mark) continue;
    if (std::exchange(has_only_marks, false)) words.back().first = piece.first;
    words.back().end = piece.end;
  }
  return words;
}

// Twice the median length, which is the most that a word after a pause is taken to last.
Hops longest_likely(std::span<const Segment> segments) {
  constexpr Hops kLongestMedian = 70;
  std::vector<Hops> lengths;
  for (const Segment& segment : segments) {
    for (const Word& word : segment.words) {
      if (word.end > word.start) lengths.push_back(word.end - word.start);
    }
  }
  std::ranges::sort(lengths);
  return 2 * std::min(lengths.empty() ? kLongestMedian : lengths[lengths.size() / 2], kLongestMedian);
}

// Warping gives every frame to some token, so a pause lands in the word that follows it, or in the last.
void take_out_pauses(Segment& segment, Hops longest) {
  constexpr Hops kSlack = 50;  // Of a segment's own times.
  bool follows_pause = true;
  for (Word& word : segment.words) {
    if (follows_pause) word.start = std::max(word.start, word.end - longest);
    const std::string_view last =
        std::string_view(word.text).substr(word.text.size() - last_character(word.text).length);
    follows_pause = std::string_view(".!?。！？").find(last) != std::string_view::npos;
  }
  Word& first = segment.words.front();
  Word& last = segment.words.back();
  if (first.start + kSlack < segment.start && segment.start < first.end) {
    first.start = std::clamp(first.end - (longest / 2), first.start, segment.start);
  }
  if (last.start < segment.end && segment.end + kSlack < last.end) {
    last.end = std::clamp(last.start + (longest / 2), segment.end, last.end);
  }
  segment.start = first.start;
  segment.end = last.end;
}

}  // namespace

void add_words(std::span<Segment> segments, Listener& listener, const Line& task, std::string_view language,
               Hops length, const Script& script) {
  Line line = task;
  line.push_back(script.special.no_timestamps());
  std::vector<std::vector<Spelling>> spellings;
  for (const Segment& segment : segments) {
    const Line own = script.text_tokens(segment.tokens);
    spellings.push_back(words_of(own, line.size() - task.size() - 1, !is_written_without_spaces(language), script));
    line.insert(line.end(), own.begin(), own.end());
  }
  line.push_back(script.special.end);

  // The row before a token predicts it.
  std::vector<float> probabilities(line.size() - task.size() - 2);
  const auto on_logits = [&](size_t /*line*/, size_t row, std::span<float> logits) {
    if (row < task.size() || row + 2 >= line.size()) return;
    probabilities[row - task.size()] = std::exp(logits[line[row + 1]] - log_total(logits.first(script.special.end)));
  };
  const auto frames = static_cast<size_t>(std::max<Hops>(length / kHopsPerFrame, 1));
  const std::vector<size_t> starts = first_frames(listener.align(line, on_logits), task.size(), frames);

  const auto time_of = [&](size_t token) { return kHopsPerFrame * static_cast<Hops>(starts[token]); };
  for (size_t i = 0; i < segments.size(); ++i) {
    for (const auto& [text, first, end] : spellings[i]) {
      const float total = std::accumulate(probabilities.data() + first, probabilities.data() + end, 0.0F);
      segments[i].words.push_back({time_of(first), time_of(end), text, total / static_cast<float>(end - first)});
    }
  }
  const Hops longest = longest_likely(segments);
  for (Segment& segment : segments) {
    if (!segment.words.empty()) take_out_pauses(segment, longest);
  }
}

}  // namespace surefoot::speech
