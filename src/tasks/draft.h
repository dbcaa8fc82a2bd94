// Guesses at a reply's next tokens, and how many of them are worth a row of the next step. Nothing here reads a clock,
// so a reply's steps depend only on its tokens and its device.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "checkpoint/vocabulary.h"
#include "runtime/executor.h"

namespace surefoot {

// How often guesses of one kind have been right lately.
class Odds {
 public:
  // `prior` counts as much as `weight` guesses.
  constexpr Odds(double prior, double weight) : prior_(prior), weight_(weight) {}

  [[nodiscard]] double value() const { return ((prior_ * weight_) + hits_) / (weight_ + guesses_); }

  void record(bool hit) {
    fade();
    hits_ += hit ? 1 : 0;
    guesses_ += 1;
  }

  // A little way back to the prior.
  void fade() {
    hits_ *= kKept;
    guesses_ *= kKept;
  }

 private:
  static constexpr double kKept = 31.0 / 32;

  double prior_;
  double weight_;
  double hits_ = 0;
  double guesses_ = 0;
};

// The time of a step by the number of guesses in it, where a step with none takes 1. It has no more than are listed.
using StepCosts = std::span<const double>;

StepCosts step_costs_on(const Executor::Whereabouts& where);

// A *speed* is the tokens that a step is expected to yield, over its cost.
class Draft {
 public:
  // It takes up to `most` guesses, and none from the first of `stop_tokens` on. The list must outlive it.
  Draft(StepCosts costs, size_t most, std::span<const Token> stop_tokens);

  [[nodiscard]] bool has_room() const { return tokens_.size() < most_; }
  // `odds` is the chance that it is right if all before it are, and `price` the time that it took to make.
  void add(Token token, double odds, double price = 0);

  // The first guesses, as many as give the best speed, and that speed.
  [[nodiscard]] std::span<const Token> best() const { return std::span(tokens_).first(best_count()); }
  [[nodiscard]] double speed() const { return speed_with(best_count()); }
  // The same, once the time that the guesses took to make is past saving.
  [[nodiscard]] double speed_from_now() const { return yields_.at(best_count()) / costs_[best_count()]; }
  // The best speed that one or more further guesses like this would give. 0 if there is no room.
  [[nodiscard]] double prospect(double odds, double price) const;

 private:
  [[nodiscard]] size_t best_count() const;
  [[nodiscard]] double speed_with(size_t count) const { return yields_.at(count) / (costs_[count] + spent_); }

  StepCosts costs_;
  size_t most_;
  std::span<const Token> stop_tokens_;
  std::vector<Token> tokens_;
  std::array<double, kMaxDecodeRows> yields_{1};  // By the number of guesses.
  double all_right_ = 1;                          // The chance of that.
  double spent_ = 0;
};

}  // namespace surefoot
