#include "grammar/json_matcher.h"

#include <algorithm>

namespace surefoot::grammar {

// One byte's work on one cursor. Items and frames are copied out before more are added, which may move them.
class JsonMatcher::Stepper {
 public:
  Stepper(JsonMatcher& matcher, Cursor& cursor, const Schema& schema)
      : items_(matcher.items_), frames_(matcher.frames_), keys_(matcher.keys_), at_(cursor), schema_(schema) {}

  void start() { enter({.items = append({.member = schema_.root})}); }

  bool step(uint8_t byte) {
    switch (at_.phase) {
      case Phase::kValue:
        return is_space(byte) ? frame().depth > 0 && widen_gap(byte) : begin_value(byte);
      case Phase::kWord:
        return continue_word(byte);
      case Phase::kString:
        return continue_string(byte);
      case Phase::kOpened:
        if (is_space(byte)) return widen_gap(byte);
        if (byte == closer()) return close();
        return (byte == '"' || !frame().is_object) && begin_member() && step(byte);
      case Phase::kMember:
        return is_space(byte) ? widen_gap(byte) : byte == '"' && begin_text(Phase::kKey);
      case Phase::kKey:
        return continue_key(byte);
      case Phase::kColon:
        return byte == ':' && turn_to(Phase::kValue);
      case Phase::kAfterMember:
        if (byte == ',') return at_.gap == 0 && begin_member();
        if (is_space(byte)) return widen_gap(byte) && any(at_.items, [&](const Item& item) { return may_close(item); });
        return byte == closer() && close();
      default:
        return false;
    }
  }

 private:
  using Result = StringReader::Result;

  static bool is_space(uint8_t byte) { return byte == ' ' || byte == '\n' || byte == '\t'; }

  [[nodiscard]] const Frame& frame() const { return frames_[at_.frame]; }
  [[nodiscard]] const Form& form_of(const Item& item) const { return schema_.forms[item.form]; }
  [[nodiscard]] const Property& property_of(const Item& item) const { return form_of(item).properties[item.property]; }
  [[nodiscard]] uint8_t closer() const { return frame().is_object ? '}' : ']'; }
  [[nodiscard]] std::span<Item> items_of(Run run) const { return {items_.data() + run.begin, run.end - run.begin}; }
  [[nodiscard]] bool fits(uint32_t height) const { return frame().depth + height <= kMaxValueDepth; }
  [[nodiscard]] bool fits_member(ChoiceId choice) const { return fits(schema_.choices[choice].height); }

  template <typename Predicate>
  [[nodiscard]] bool any(Run run, const Predicate& predicate) const {
    return std::ranges::any_of(items_of(run), predicate);
  }

  Run append(const Item& item) {
    if (at_.item_mark == items_.size()) items_.resize((items_.size() * 2) + 64);
    items_[at_.item_mark++] = item;
    return {at_.item_mark - 1, at_.item_mark};
  }

  // What `visit` appends for the items of `run`.
  template <typename Visit>
  Run collect(Run run, const Visit& visit) {
    const uint32_t begin = at_.item_mark;
    for (uint32_t index = run.begin; index < run.end; ++index) visit(Item(items_[index]));
    return {begin, at_.item_mark};
  }

  template <typename Predicate>
  Run those_of(Run run, const Predicate& predicate) {
    if (run.end - run.begin == 1) return predicate(items_[run.begin]) ? run : Run();
    return collect(run, [&](const Item& item) {
      if (predicate(item)) append(item);
    });
  }

  void enter(const Frame& next) {
    if (at_.frame_mark == frames_.size()) frames_.resize((frames_.size() * 2) + 16);
    frames_[at_.frame_mark] = next;
    at_.frame = at_.frame_mark++;
  }

  void enter_member(Run items, uint64_t key) {
    Frame next = frame();
    next.key = key;
    next.items = items;
    next.earlier = at_.frame;
    ++next.members;
    enter(next);
  }

  bool turn_to(Phase phase) {
    at_.phase = phase;
    at_.gap = 0;
    return true;
  }

  // A gap is one space, or a line break and an indent of up to four for each level and four more.
  bool widen_gap(uint8_t byte) {
    constexpr uint8_t kFull = UINT8_MAX;
    static_assert(4 * (kMaxValueDepth + 2) < kFull);
    if (at_.gap == 0) {
      at_.gap = byte == '\n' ? 1 : kFull;
      return byte != '\t';
    }
    return byte != '\n' && at_.gap++ <= 4 * (frame().depth + 1);
  }

  bool begin_text(Phase phase) {
    at_.length = 0;
    at_.hash = 0;
    return turn_to(phase);
  }

  static std::optional<Form::Kind> kind_opened_by(uint8_t byte) {
    if (byte == '"') return Form::Kind::kString;
    if (byte == '[') return Form::Kind::kArray;
    if (byte == '{') return Form::Kind::kObject;
    const bool opens_word = (byte >= '0' && byte <= '9') || byte == '-' || byte == 't' || byte == 'f' || byte == 'n';
    return opens_word ? std::optional(Form::Kind::kWord) : std::nullopt;
  }

  bool begin_value(uint8_t byte) {
    const std::optional<Form::Kind> kind = kind_opened_by(byte);
    if (!kind) return false;
    at_.items = collect(frame().items, [&](const Item& container) {
      for (const FormId id : schema_.choices[container.member].forms) {
        if (schema_.forms[id].kind == *kind && fits(schema_.forms[id].height)) append({id});
      }
    });
    const std::span<Item> found = items_of(at_.items);
    if (found.empty()) return false;
    if (found.size() > 1) {
      std::ranges::sort(found, {}, &Item::form);
      at_.item_mark = at_.items.end -= std::ranges::unique(found, {}, &Item::form).size();
    }
    if (*kind == Form::Kind::kWord) return begin_text(Phase::kWord) && advance(byte);
    if (*kind == Form::Kind::kString) return begin_text(Phase::kString);
    enter({.outer = at_.frame, .depth = frame().depth + 1, .is_object = *kind == Form::Kind::kObject});
    return turn_to(Phase::kOpened);
  }

  bool advance(char32_t code) {
    Run next = at_.items;
    const Language& first = form_of(items_[next.begin]).language;
    if (next.end - next.begin > 1 || !first.is_free() || at_.length >= first.longest()) {
      next = collect(at_.items, [&](Item item) {
        item.state = form_of(item).language.next(item.state, at_.length, code, code);
        if (item.state != Language::kNever) append(item);
      });
    }
    if (next.begin == next.end) return false;
    at_.items = next;
    ++at_.length;
    return true;
  }

  bool end_text() {
    const auto accepts = [&](const Item& item) { return form_of(item).language.accepts(item.state, at_.length); };
    return end_value(those_of(at_.items, accepts));
  }

  bool continue_word(uint8_t byte) {
    if (byte == ',' || byte == ']' || byte == '}' || is_space(byte)) return end_text() && step(byte);
    return advance(byte);
  }

  bool continue_string(uint8_t byte) {
    switch (at_.reader.take(byte)) {
      case Result::kCharacter:
        return advance(at_.reader.code());
      case Result::kEnd:
        return end_text();
      case Result::kPartial:
        return at_.reader.may_become([&](char32_t first, char32_t last) {
          return any(at_.items, [&](const Item& item) {
            return form_of(item).language.next(item.state, at_.length, first, last) != Language::kNever;
          });
        });
      default:
        return false;
    }
  }

  // `matched` is sorted by form, as begin_value() left it.
  bool end_value(Run matched) {
    if (matched.begin == matched.end) return false;
    if (frame().depth == 0) return turn_to(Phase::kDone);
    at_.items = frame().items;
    if (at_.items.end - at_.items.begin > 1) {
      at_.items = those_of(at_.items, [&](const Item& container) {
        return std::ranges::any_of(schema_.choices[container.member].forms, [&](FormId id) {
          return std::ranges::binary_search(items_of(matched), id, {}, &Item::form);
        });
      });
    }
    return turn_to(Phase::kAfterMember);
  }

  [[nodiscard]] bool may_close(const Item& item) const {
    return frame().members >= form_of(item).count.least && item.state == form_of(item).required;
  }

  bool close() {
    const Run matched = those_of(at_.items, [&](const Item& item) { return may_close(item); });
    at_.frame = frame().outer;
    return end_value(matched);
  }

  bool begin_member() {
    if (frame().is_object) return list_names() && turn_to(Phase::kMember);
    const Run items = collect(at_.items, [&](Item item) {
      item.member = form_of(item).item(frame().members);
      if (frame().members < form_of(item).count.most && fits_member(item.member)) append(item);
    });
    enter_member(items, 0);
    return items.begin != items.end && turn_to(Phase::kValue);
  }

  [[nodiscard]] bool has_room_for_optional(const Item& item) const {
    return frame().members + form_of(item).required - item.state < form_of(item).count.most;
  }

  [[nodiscard]] bool takes_any_key(const Item& item) const {
    const Form& form = form_of(item);
    return !form.is_closed && item.state == form.required && has_room_for_optional(item) && fits_member(form.rest);
  }

  void list_keys_so_far() {
    keys_.clear();
    for (const Frame* each = &frame(); each->members > 0; each = &frames_[each->earlier]) keys_.push_back(each->key);
  }

  bool list_names() {
    list_keys_so_far();
    std::ranges::sort(keys_);
    at_.names = collect(at_.items, [&](const Item& item) {
      const std::vector<Property>& properties = form_of(item).properties;
      for (uint32_t index = 0; index < properties.size(); ++index) {
        const Property& property = properties[index];
        if (property.is_required) {
          if (property.required_before == item.state) append({item.form, item.state + 1, property.value, index});
        } else if (property.required_before <= item.state && has_room_for_optional(item) &&
                   fits_member(property.value) && !std::ranges::binary_search(keys_, property.hash)) {
          append({item.form, item.state, property.value, index});
        }
      }
    });
    if (at_.items.end - at_.items.begin > 1) {
      std::ranges::sort(items_of(at_.names), {},
                        [&](const Item& item) { return std::u32string_view(property_of(item).name); });
    }
    at_.takes_any_key = any(at_.items, [&](const Item& item) { return takes_any_key(item); });
    return at_.takes_any_key || at_.names.begin != at_.names.end;
  }

  // The names that go on with a code point from `first` to `last`.
  [[nodiscard]] Run names_with(char32_t first, char32_t last) const {
    const auto next_code = [&](const Item& item) {
      const std::u32string& name = property_of(item).name;
      return at_.length < name.size() ? int64_t{name[at_.length]} : -1;
    };
    const std::span<Item> names = items_of(at_.names);
    const auto begin = std::ranges::lower_bound(names, int64_t{first}, {}, next_code);
    const auto end = std::ranges::upper_bound(begin, names.end(), int64_t{last}, {}, next_code);
    return {at_.names.begin + static_cast<uint32_t>(begin - names.begin()),
            at_.names.begin + static_cast<uint32_t>(end - names.begin())};
  }

  bool continue_key(uint8_t byte) {
    const auto is_viable = [&](Run names) { return at_.takes_any_key || names.begin != names.end; };
    switch (at_.reader.take(byte)) {
      case Result::kCharacter:
        at_.names = names_with(at_.reader.code(), at_.reader.code());
        at_.hash = hash_with(at_.hash, at_.reader.code());
        ++at_.length;
        return is_viable(at_.names);
      case Result::kEnd:
        return end_key();
      case Result::kPartial:
        return at_.reader.may_become([&](char32_t first, char32_t last) { return is_viable(names_with(first, last)); });
      default:
        return false;
    }
  }

  bool end_key() {
    Run items = collect(at_.names, [&](const Item& item) {
      if (property_of(item).name.size() == at_.length) append(item);
    });
    if (at_.takes_any_key) {
      list_keys_so_far();
      if (std::ranges::count(keys_, at_.hash) > 0) return false;
      const auto as_other = [&](const Item& item) {
        const Form& form = form_of(item);
        if (takes_any_key(item) && std::ranges::count(form.properties, at_.hash, &Property::hash) == 0) {
          append({item.form, item.state, form.rest});
        }
      };
      items.end = collect(at_.items, as_other).end;
    }
    if (items.begin == items.end) return false;
    std::ranges::sort(items_of(items), {}, &Item::form);
    enter_member(items, at_.hash);
    return turn_to(Phase::kColon);
  }

  std::vector<Item>& items_;
  std::vector<Frame>& frames_;
  std::vector<uint64_t>& keys_;
  Cursor& at_;
  const Schema& schema_;
};

JsonMatcher::Cursor JsonMatcher::start(const Schema& schema, const Cursor& earlier) {
  Cursor cursor;
  cursor.item_mark = earlier.item_mark;
  cursor.frame_mark = earlier.frame_mark;
  Stepper(*this, cursor, schema).start();
  return cursor;
}

bool JsonMatcher::step(Cursor& cursor, uint8_t byte, const Schema& schema) {
  return Stepper(*this, cursor, schema).step(byte);
}

void JsonMatcher::forget_others(Cursor& cursor) {
  constexpr uint32_t kWorthFreeing = 4096;
  if (cursor.item_mark < kWorthFreeing) return;
  std::vector<Item> kept{items_.front()};
  const auto keep = [&](Run& run) {
    const auto begin = static_cast<uint32_t>(kept.size());
    kept.insert(kept.end(), items_.data() + run.begin, items_.data() + run.end);
    run = {begin, static_cast<uint32_t>(kept.size())};
  };
  keep(cursor.items);
  keep(cursor.names);
  for (uint32_t frame = cursor.frame; frame != 0; frame = frames_[frame].outer) keep(frames_[frame].items);
  cursor.item_mark = static_cast<uint32_t>(kept.size());
  items_ = std::move(kept);
}

bool JsonMatcher::is_whole(const Cursor& cursor, const Schema& schema) const {
  if (cursor.phase != Phase::kWord) return cursor.phase == Phase::kDone;
  return frames_[cursor.frame].depth == 0 &&
         std::any_of(items_.data() + cursor.items.begin, items_.data() + cursor.items.end, [&](const Item& item) {
           return schema.forms[item.form].language.accepts(item.state, cursor.length);
         });
}

std::optional<uint32_t> JsonMatcher::free_room(const Cursor& cursor, const Schema& schema) const {
  if (!cursor.reader.is_between_characters()) return std::nullopt;
  if (cursor.phase == Phase::kKey && cursor.takes_any_key) return Count::kUnlimited;
  if (cursor.phase != Phase::kString) return std::nullopt;
  uint32_t longest = 0;
  bool are_all_free = true;
  for (uint32_t index = cursor.items.begin; index < cursor.items.end; ++index) {
    const Language& language = schema.forms[items_[index].form].language;
    are_all_free &= language.is_free();
    if (language.is_free()) longest = std::max(longest, language.longest());
  }
  if (longest == Count::kUnlimited) return longest;
  return are_all_free ? std::optional(longest - cursor.length) : std::nullopt;
}

std::optional<StringState> JsonMatcher::string_state(const Cursor& cursor, const Schema& schema) const {
  if (cursor.phase != Phase::kString || !cursor.reader.is_between_characters() ||
      cursor.items.end - cursor.items.begin != 1) {
    return std::nullopt;
  }
  const Item& item = items_[cursor.items.begin];
  const Language& language = schema.forms[item.form].language;
  return StringState{&language, item.state, language.alike(cursor.length)};
}

}  // namespace surefoot::grammar
