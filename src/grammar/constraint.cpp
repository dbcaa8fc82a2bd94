// Between JSON's punctuation few tokens are allowed, and a walk down the vocabulary's trie finds them in a few hundred
// steps. Inside a string nearly all are, and a plain token is judged by its length alone.
#include "grammar/constraint.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <iterator>
#include <utility>

namespace surefoot::grammar {
namespace {

// Enough for the digits of a vocabulary that has a token for each number below 1,000.
constexpr size_t kStepsForFew = 3000;
// With room for this many characters, most tokens fit.
constexpr uint32_t kWideRoom = 16;
constexpr size_t kMostCrowdedStates = 256;

}  // namespace

Constraint::Constraint(std::shared_ptr<const AnswerGrammar> grammar, const Tokenizer& tokenizer, ReplyStage stage,
                       bool thinks)
    : tokenizer_(tokenizer),
      index_(tokenizer.index()),
      matcher_(std::move(grammar)),
      start_(matcher_.start()),
      path_(index_.longest + 1),
      marks_(index_.plain.size()) {
  const bool may_think = stage == ReplyStage::kOpening && (thinks || matcher_.is_text(start_));
  place_ = {start_, may_think || stage == ReplyStage::kThinking ? stage : ReplyStage::kAnswer};
  room_ = free_room(place_);
  const auto& [opening, middle, between, closing] = matcher_.grammar().syntax;
  const std::string syntax = formatted("{} {} {} {}", opening, middle, between, closing);
  for (const Token token : index_.silent) {
    const std::string_view spelling = tokenizer.bytes(token);
    if (is_thinking_marker(spelling) || (!spelling.empty() && syntax.find(spelling) != std::string::npos)) {
      markers_.push_back(token);
    }
  }
}

bool Constraint::is_text(const Place& place) const {
  return place.stage == ReplyStage::kThinking || matcher_.is_text(place.answer);
}

// A reply that stopped while it was thinking would have an empty answer.
bool Constraint::may_stop(const Place& place) const {
  if (place.stage == ReplyStage::kThinking) return matcher_.is_text(start_);
  return place.is_answerable && matcher_.is_whole(place.answer);
}

std::optional<uint32_t> Constraint::free_room(const Place& place) const {
  static_assert(!is_plain_byte(kStartOfThinking.back()) && !is_plain_byte(kEndOfThinking.back()));
  if (place.stage == ReplyStage::kThinking) return Count::kUnlimited;
  return place.is_answerable ? matcher_.free_room(place.answer) : std::nullopt;
}

std::optional<StringState> Constraint::string_state() const {
  return place_.stage == ReplyStage::kAnswer ? matcher_.string_state(place_.answer) : std::nullopt;
}

// It tells thinking from answer just as ThinkingSplitter does.
bool Constraint::step(Place& place, uint8_t byte) {
  if (place.stage == ReplyStage::kAnswer) return matcher_.step(place.answer, byte);
  if (place.stage == ReplyStage::kThinking) {
    place.matched = match_further(kEndOfThinking, place.matched, static_cast<char>(byte));
    if (place.matched == kEndOfThinking.size()) place = {start_, ReplyStage::kAnswer};
    return true;
  }
  place.is_answerable = place.is_answerable && matcher_.step(place.answer, byte);
  if (place.matched == 0 && (byte == ' ' || byte == '\n')) return place.is_answerable;
  if (static_cast<char>(byte) != kStartOfThinking[place.matched]) {
    place.stage = ReplyStage::kAnswer;
    return place.is_answerable;
  }
  if (++place.matched == kStartOfThinking.size()) place = {start_, ReplyStage::kThinking};
  return true;
}

// It must do what it is for: it may not be text, or a part of a string.
bool Constraint::step_marker(Place& place, std::string_view spelling) {
  const ReplyStage before = place.stage;
  const bool is_for_calls = !is_thinking_marker(spelling);
  if (place.answer.is_in_arguments || (is_for_calls && before == ReplyStage::kThinking)) return false;
  if (!std::ranges::all_of(spelling, [&](char byte) { return step(place, byte); })) return false;
  if (is_for_calls) return place.answer.may_be_calls;
  return (before == ReplyStage::kThinking) != (place.stage == ReplyStage::kThinking);
}

bool Constraint::step_token(Place& place, Token token) {
  const std::string_view bytes = tokenizer_.bytes(token);
  if (index_.lengths[token] != TokenIndex::kNotText) {
    return std::ranges::all_of(bytes, [&](char byte) { return step(place, byte); });
  }
  if (std::ranges::binary_search(tokenizer_.vocabulary().stop_tokens, token)) return may_stop(place);
  return is_marker(token) ? step_marker(place, bytes) : is_text(place);
}

bool Constraint::allows(Token token) {
  const uint8_t length = index_.lengths[token];
  if (room_ && length < TokenIndex::kNotPlain) return length <= *room_;
  Place place = place_;
  return step_token(place, token);
}

void Constraint::accept(Token token) {
  if (!step_token(place_, token)) fail(SF_ERROR_INTERNAL, "token {} was sampled against the constraint", token);
  matcher_.forget_others(place_.answer);
  room_ = free_room(place_);
}

bool Constraint::is_over() {
  if (is_text(place_) || !may_stop(place_)) return false;
  for (int byte = 0; byte <= UINT8_MAX; ++byte) {
    Place place = place_;
    if (step(place, byte)) return false;
  }
  return true;
}

Constraint::Outlook Constraint::look_ahead(std::span<const Token> guesses) {
  Outlook outlook{0, room_ >= kWideRoom};
  for (Place place = place_; outlook.allowed < guesses.size() && step_token(place, guesses[outlook.allowed]);) {
    ++outlook.allowed;
    outlook.is_wide &= free_room(place) >= kWideRoom;
  }
  return outlook;
}

// False if it ran out of steps.
bool Constraint::mark_tokens(const TokenTrie& trie, size_t most_steps) {
  path_.front() = place_;
  for (size_t at = 0; at + 1 < trie.nodes.size(); --most_steps) {
    if (most_steps == 0) return false;
    const TokenTrie::Node& node = trie.nodes[at];
    path_[node.depth] = path_[node.depth - 1];
    if (!step(path_[node.depth], node.byte)) {
      at = node.after;
      continue;
    }
    const uint32_t end = trie.nodes[++at].first_token;
    for (uint32_t index = node.first_token; index < end; ++index) mark(trie.tokens[index]);
  }
  return true;
}

// With those that are not text.
void Constraint::list_marked(std::vector<Token>& tokens) {
  for (const std::vector<Token>* others :
       {&tokenizer_.vocabulary().stop_tokens, is_text(place_) ? &index_.silent : &std::as_const(markers_)}) {
    for (const Token token : *others) {
      if (allows(token)) mark(token);
    }
  }
  tokens.clear();
  for (size_t word = 0; word < marks_.size(); ++word) {
    for (uint64_t bits = marks_[word]; bits != 0; bits &= bits - 1) {
      tokens.push_back(static_cast<Token>((word * 64) + std::countr_zero(bits)));
    }
  }
}

bool Constraint::list_if_few(std::vector<Token>& tokens) {
  if (room_ > 0U) return false;
  const std::optional<StringState> state = string_state();
  if (state && crowded_.contains(*state)) return false;
  std::ranges::fill(marks_, 0);
  if (mark_tokens(index_.all, kStepsForFew)) {
    list_marked(tokens);
    return true;
  }
  if (crowded_.size() == kMostCrowdedStates) crowded_.clear();
  if (state) crowded_.try_emplace(*state);
  return false;
}

// False, with none marked, if that takes a walk over all the tokens.
bool Constraint::mark_plain_tokens(const std::vector<uint64_t>* known) {
  if (known != nullptr && !known->empty()) {
    marks_ = *known;
    return true;
  }
  if (room_ >= TokenIndex::kNotPlain) {
    marks_ = index_.plain;
    return true;
  }
  std::ranges::fill(marks_, 0);
  for (Token token = 0; room_ && token < std::ssize(index_.lengths); ++token) {
    if (index_.lengths[token] <= *room_) mark(token);
  }
  return room_.has_value();
}

void Constraint::list(std::vector<Token>& tokens) {
  const std::optional<StringState> state = string_state();
  const auto entry = state ? crowded_.find(*state) : crowded_.end();
  std::vector<uint64_t>* const known = entry != crowded_.end() ? &entry->second : nullptr;
  mark_tokens(mark_plain_tokens(known) ? index_.not_plain : index_.all, SIZE_MAX);
  if (known != nullptr && known->empty()) {
    std::ranges::transform(marks_, index_.plain, std::back_inserter(*known), std::bit_and());
  }
  list_marked(tokens);
}

}  // namespace surefoot::grammar
