// Follows a JSON text a byte at a time, and refuses the first byte after which no value of the schema could come of it.
//
// However many forms are still in the running, they are all at the same place in JSON's own syntax. So there is one
// stack, whose levels are sets of forms, and unions cost their sum and never their product.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "grammar/schema.h"
#include "grammar/string_reader.h"

namespace surefoot::grammar {

// A place in a string of one language. It alone decides which characters can follow.
struct StringState {
  const Language* language;
  uint32_t state;
  uint32_t length;

  auto operator<=>(const StringState&) const = default;
};

// A cursor is a small value, and to try some bytes is to step a copy. What a cursor needs lies in the matcher, below
// the marks that it carries. So stepping one spoils every cursor but those that it was copied from, as suits a search
// that goes depth first.
class JsonMatcher {
  enum class Phase : uint8_t { kValue, kWord, kString, kOpened, kMember, kKey, kColon, kAfterMember, kDone };

  // Of `items_`.
  struct Run {
    uint32_t begin = 0;
    uint32_t end = 0;
  };

 public:
  class Cursor {
    friend JsonMatcher;

    uint64_t hash = 0;  // Of a key so far.
    StringReader reader;
    uint32_t length = 0;  // Of a word, a string or a key so far.
    uint32_t frame = 0;   // The innermost container.
    Run items;            // What the word or the string may be, or between members, the container.
    Run names;            // The properties that a key may be, in the order of their names.
    uint32_t item_mark = 0;
    uint32_t frame_mark = 0;
    Phase phase = Phase::kValue;
    uint8_t gap = 0;  // White space so far.
    bool takes_any_key = false;
  };

  // Each later call takes the same schema. The new cursor counts as a copy of `earlier`.
  Cursor start(const Schema& schema, const Cursor& earlier);

  // After false the cursor is of no more use.
  [[nodiscard]] bool step(Cursor& cursor, uint8_t byte, const Schema& schema);

  // Frees memory that only other cursors need, if there is much of it. The very first cursor outlives this too.
  void forget_others(Cursor& cursor);

  // Whether the text is a whole value. A number may yet go on.
  [[nodiscard]] bool is_whole(const Cursor& cursor, const Schema& schema) const;

  // If any characters that need no escape may follow, up to a number and no more: that number.
  [[nodiscard]] std::optional<uint32_t> free_room(const Cursor& cursor, const Schema& schema) const;
  [[nodiscard]] std::optional<StringState> string_state(const Cursor& cursor, const Schema& schema) const;

 private:
  // A form that is still in the running.
  struct Item {
    FormId form = 0;
    uint32_t state = 0;  // Of its language, or how many required properties it has.
    ChoiceId member = 0;
    uint32_t property = 0;
  };

  // A container as of one of its members. The root value is the member of one at depth 0.
  struct Frame {
    uint64_t key = 0;
    Run items;
    uint32_t outer = 0;
    uint32_t earlier = 0;  // The same container as of its member before.
    uint32_t members = 0;
    uint32_t depth = 0;
    bool is_object = false;
  };

  class Stepper;

  std::vector<Item> items_;
  std::vector<Frame> frames_;
  std::vector<uint64_t> keys_;  // Scratch.
};

}  // namespace surefoot::grammar
