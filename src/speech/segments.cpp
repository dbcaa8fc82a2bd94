#include "speech/segments.h"

#include <zlib.h>

#include <algorithm>
#include <iterator>
#include <new>

#include "base/unicode.h"

namespace surefoot::speech {
namespace {

size_t characters_in(std::string_view text) {
  return std::ranges::count_if(trimmed(text), [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

// To Hugging Face's tokenizers a timestamp is not special, so text can spell one. Its halves cannot.
Line Script::encode(const std::string& text) const {
  Line tokens;
  for (const Token token : tokenizer.encode({{text}})) {
    if (token < special.end) {
      tokens.push_back(token);
      continue;
    }
    const std::string spelling(tokenizer.bytes(token));
    const size_t cut = std::min(spelling.find('|') + 1, spelling.size());
    for (const std::string& half : {spelling.substr(0, cut), spelling.substr(cut)}) {
      std::ranges::copy(text_tokens(tokenizer.encode({{half}})), std::back_inserter(tokens));
    }
  }
  return tokens;
}

Line Script::text_tokens(std::span<const Token> tokens) const {
  Line kept;
  std::ranges::copy_if(tokens, std::back_inserter(kept), [&](Token token) { return token < special.end; });
  return kept;
}

std::string Script::bytes(std::span<const Token> tokens) const {
  std::string spelled;
  for (const Token token : text_tokens(tokens)) spelled += tokenizer.bytes(token);
  std::erase(spelled, '\0');
  return spelled;
}

std::string Script::text(std::span<const Token> tokens) const {
  std::string repaired;
  append_repaired(bytes(tokens), false, repaired);
  return repaired;
}

bool Script::ends_inside_character(std::span<const Token> tokens) const {
  std::string whole;
  return append_repaired(bytes(tokens), true, whole) > 0;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

Cut cut_at_timestamps(std::span<const Token> tokens, Hops length, const Script& script) {
  const Token zero = script.special.first_timestamp();
  const auto is_timestamp = [&](Token token) { return token >= zero; };
  const auto time_of = [&](Token token) { return kHopsPerFrame * (token - zero); };
  Cut cut{.heard = length};
  const auto add = [&](std::span<const Token> own, Hops start, Hops end) {
    cut.segments.push_back({start, end, script.text(own), {own.begin(), own.end()}});
  };

  size_t first = 0;
  for (size_t at = 1; at < tokens.size(); ++at) {
    const std::span<const Token> own = tokens.subspan(first, at - first);
    if (!is_timestamp(tokens[at - 1]) || !is_timestamp(tokens[at]) || script.ends_inside_character(own)) continue;
    add(own, time_of(own.front()), time_of(own.back()));
    first = at;
  }
  const std::span<const Token> rest = tokens.subspan(first);
  // One timestamp at the end says that no speech follows.
  if (rest.size() >= 2 && is_timestamp(rest.back()) && !is_timestamp(rest[rest.size() - 2])) {
    add(rest, time_of(rest.front()), time_of(rest.back()));
  } else if (first > 0) {
    cut.heard = std::min(cut.segments.back().end, length);
  } else {
    add(rest, !rest.empty() && is_timestamp(rest.front()) ? time_of(rest.front()) : 0, length);
  }
  return cut;
}

double compression_ratio(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::vector<Bytef> compressed(size);
  if (compress(compressed.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  return static_cast<double>(text.size()) / static_cast<double>(size);
}

void cut_off_loop(Line& tokens, const Script& script) {
  constexpr size_t kLeastRepeats = 2;
  constexpr size_t kLeastRepeatedTokens = 12;
  const Line said = script.text_tokens(tokens);
  size_t kept = said.size();
  for (size_t period = 1; period <= said.size() / (kLeastRepeats + 1); ++period) {
    for (size_t at = period, run = 0; at < said.size(); ++at) {
      run = said[at] == said[at - period] ? run + 1 : 0;
      if (run >= std::max(kLeastRepeats * period, kLeastRepeatedTokens)) kept = std::min(kept, at + 1 - run);
    }
  }
  while (kept < said.size() && script.ends_inside_character(std::span(said).first(kept))) ++kept;
  const auto is_past_it = [&, seen = size_t{0}](Token token) mutable {
    return token < script.special.end && ++seen > kept;
  };
  tokens.erase(std::ranges::find_if(tokens, is_past_it), tokens.end());
}

std::vector<Segment> split_by_length(const Segment& segment, size_t most_characters) {
  if (segment.words.empty()) return {segment};
  Segment blank = segment;
  blank.text.clear();
  blank.words.clear();
  std::vector<Segment> parts = {blank};
  for (const Word& word : segment.words) {
    const std::string& text = parts.back().text;
    if (characters_in(text) > 0 && characters_in(text + word.text) > most_characters) {
      parts.back().end = parts.back().words.back().end;
      parts.push_back(blank);
      parts.back().start = word.start;
    }
    parts.back().text += word.text;
    parts.back().words.push_back(word);
  }
  return parts;
}

}  // namespace surefoot::speech
