// One conversation's share of the KV cache: the tokens that have been evaluated, and the table of their pages.
// A token counts as evaluated only once its step has succeeded, so a sequence is sound after any failure.
//
// With long rope, the length that is asked for picks the frequencies of every position. So a sequence that crosses the
// switch, either way, keeps none of its cache.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "checkpoint/vocabulary.h"
#include "runtime/page_table.h"

namespace surefoot {

// Whether a sequence shares steps, and the pages of equal beginnings, with the others of its model that do.
enum class Company : bool { kAlone, kShared };

class Sequence {
 public:
  explicit Sequence(std::shared_ptr<Executor> executor, Company company = Company::kAlone);
  // A fork, which is alone: the two share pages until either writes to one.
  Sequence(const Sequence& other);
  Sequence& operator=(const Sequence&) = delete;
  ~Sequence() = default;

  [[nodiscard]] std::span<const Token> tokens() const { return tokens_; }

  // How many of `tokens` need no evaluation if the logits of the last `rows` are wanted.
  [[nodiscard]] size_t reusable(std::span<const Token> tokens, size_t rows) const;

  // How many tokens can follow `length` others without changing the logits of those.
  [[nodiscard]] size_t room_before_switch(size_t length) const;

  // Becomes `tokens`, evaluating what it does not hold yet, and fills `logits` with the rows of the last positions.
  // After a failover that is all of them. Logits outside the shortlist may come as minus infinity.
  // Returns how many it had to evaluate.
  size_t evaluate(std::span<const Token> tokens, std::span<float> logits, const Control& control,
                  sfp_shortlist shortlist = {});

  // No evaluation follows at once.
  void rest() noexcept;
  [[nodiscard]] bool has_company() const { return seat_ && seat_->has_company(); }

  void truncate(size_t length) noexcept;

 private:
  [[nodiscard]] bool is_long(size_t length) const;
  size_t extend_to(std::span<const Token> tokens, std::span<float> logits, const Control& control,
                   sfp_shortlist shortlist);
  void borrow(std::span<const Token> tokens);
  size_t run(const Stretch& stretch, const Control& control);

  std::shared_ptr<Executor> executor_;
  std::vector<Token> tokens_;
  bool turns_long_ = false;  // As their keys were turned, however few are left.
  PageTable pages_{*executor_};
  std::optional<Batcher::Seat> seat_;
  std::optional<Prefixes::Offer> offer_;  // Never of a page that `pages_` has let go of.
};

}  // namespace surefoot
