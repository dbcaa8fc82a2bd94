// A choice stands for a set of rules that must all hold. There are only so many sets, which is why recursion ends.
#include "grammar/schema.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/unicode.h"
#include "grammar/rules.h"

namespace surefoot::grammar {
namespace {

using RuleSet = std::vector<RuleId>;  // Sorted.
using FormKind = Form::Kind;

template <typename Element>
void sort_uniquely(std::vector<Element>& elements) {
  std::ranges::sort(elements);
  elements.erase(std::unique(elements.begin(), elements.end()), elements.end());
}

// One way to meet a set of rules: the rules that bind, once a branch of each union is picked.
struct Term {
  RuleSet rules;
  uint8_t types = kEveryType;
};

class SchemaCompiler {
 public:
  SchemaCompiler(Rules rules, Effort& effort) : rules_(std::move(rules)), effort_(effort) {}

  Schema compile(RootType type) {
    RuleSet root{0};
    if (type == RootType::kObject) {
      root.push_back(static_cast<RuleId>(rules_.all.size()));
      rules_.all.push_back({.pointer = "#", .binds = true, .types = kObjectBit});
    }
    schema_.root = choice_of(root);
    fill_choices(0);
    // Each key is looked for among those of all the forms that are in the running.
    size_t properties = 0;
    for (const Form& form : schema_.forms) properties += form.properties.size();
    if (properties > kMaxPropertiesInAll) {
      fail(SF_ERROR_LIMIT, "its objects have more than {} properties in all", kMaxPropertiesInAll);
    }

    const auto first_overlap = static_cast<ChoiceId>(sets_.size());
    const std::vector<Overlap> overlaps = list_overlaps();
    fill_choices(first_overlap);
    find_heights();

    for (const auto& [choice, context, first, second] : overlaps) {
      if (height_of(choice) == kNoValue) continue;
      fail(SF_ERROR_UNSUPPORTED,
           "the keyword \"oneOf\" at {}/oneOf cannot be enforced: a value can fit both branch {} and branch {}; use "
           "\"anyOf\" if that is no harm",
           rules_.all[context].pointer, first, second);
    }
    if (height_of(schema_.root) == kNoValue) {
      fail(SF_ERROR_ARGUMENT, "no {} fits the schema at {}", type == RootType::kObject ? "object" : "value", culprit());
    }
    if (height_of(schema_.root) > kMaxValueDepth) {
      fail(SF_ERROR_LIMIT, "every value that fits nests more than {} levels deep", kMaxValueDepth);
    }
    return std::move(schema_);
  }

 private:
  struct Overlap {
    ChoiceId choice;
    RuleId context;
    size_t first;
    size_t second;
  };

  // From this one on, with all that they lead to.
  void fill_choices(ChoiceId id) {
    for (; id < sets_.size(); ++id) {
      std::vector<FormId> forms = forms_of(*sets_[id]);
      schema_.choices[id].forms = std::move(forms);
    }
  }

  std::vector<Overlap> list_overlaps() {
    std::vector<Overlap> overlaps;
    for (const auto& [context, branches] : rules_.exclusions) {
      for (size_t second = 1; second < branches.size(); ++second) {
        for (size_t first = 0; first < second; ++first) {
          overlaps.push_back({choice_of({context, branches[first], branches[second]}), context, first, second});
        }
      }
    }
    return overlaps;
  }

  ChoiceId choice_of(RuleSet set) {
    effort_.spend(64 + (set.size() * 8));
    sort_uniquely(set);
    const auto [entry, is_new] = choices_.try_emplace(std::move(set), static_cast<ChoiceId>(sets_.size()));
    if (is_new) {
      sets_.push_back(&entry->first);
      schema_.choices.emplace_back();
    }
    return entry->second;
  }

  std::vector<Term> terms_of(const RuleSet& set) {
    struct Partial {
      Term term;  // With the rules that do not bind, for now.
      std::vector<RuleId> pending;
      std::vector<const std::vector<RuleId>*> unions;
    };
    std::vector<Term> terms;
    std::vector<Partial> partials(1);
    partials.front().pending = set;
    while (!partials.empty()) {
      Partial partial = std::move(partials.back());
      partials.pop_back();
      auto& [term, pending, unions] = partial;
      while (!pending.empty() && term.types != 0) {
        const RuleId id = pending.back();
        pending.pop_back();
        const Rule& rule = rules_.all[id];
        effort_.spend(8 + (term.rules.size() / 8) + rule.all_of.size());
        const auto place = std::ranges::lower_bound(term.rules, id);
        if (place != term.rules.end() && *place == id) continue;
        term.rules.insert(place, id);
        term.types &= rule.types;
        pending.insert(pending.end(), rule.all_of.begin(), rule.all_of.end());
        for (const std::vector<RuleId>& branches : rule.choices) unions.push_back(&branches);
      }
      if (term.types == 0) continue;
      if (unions.empty()) {
        std::erase_if(term.rules, [&](RuleId id) { return !rules_.all[id].binds; });
        terms.push_back(std::move(term));
        if (terms.size() <= kMaxAlternatives) continue;
        fail(SF_ERROR_LIMIT, "the unions at {} make more than {} alternatives", pointer_of(set), kMaxAlternatives);
      }
      const std::vector<RuleId>& branches = *unions.back();
      unions.pop_back();
      for (const RuleId branch : branches) {
        effort_.spend(32 + term.rules.size() + (unions.size() * 2));
        partials.emplace_back(partial).pending.push_back(branch);
      }
    }
    return terms;
  }

  // All that the terms list of one kind makes one form, so that a long enum is one trie.
  std::vector<FormId> forms_of(const RuleSet& set) {
    std::vector<FormId> forms;
    std::vector<std::u32string> words;
    std::vector<std::u32string> strings;
    const auto keep = [&](std::optional<FormId> form) {
      if (form) forms.push_back(*form);
    };
    for (const auto& [rules, types] : terms_of(set)) {
      if ((types & kNullBit) != 0) words.emplace_back(U"null");
      if ((types & kTrueBit) != 0) words.emplace_back(U"true");
      if ((types & kFalseBit) != 0) words.emplace_back(U"false");
      if (listings_of(rules).empty()) {
        if ((types & kNumberBit) != 0) keep(number_form(rules));
        if ((types & kStringBit) != 0) keep(string_form(rules));
      } else {
        if ((types & kNumberBit) != 0) list_numbers(rules, words);
        if ((types & kStringBit) != 0) list_strings(rules, strings);
      }
      if ((types & kArrayBit) != 0) keep(remembered(arrays_, rules, [&] { return array_form(rules); }));
      if ((types & kObjectBit) != 0) keep(remembered(objects_, rules, [&] { return object_form(rules); }));
    }
    keep(listed_form(FormKind::kWord, std::move(words)));
    keep(listed_form(FormKind::kString, std::move(strings)));
    sort_uniquely(forms);
    return forms;
  }

  // Empty for a form that plainly has no value.
  template <typename Key, typename Make>
  std::optional<FormId> remembered(std::map<Key, std::optional<FormId>>& known, const Key& key, const Make& make) {
    const auto [entry, is_new] = known.try_emplace(key);
    if (!is_new) return entry->second;
    effort_.spend(128);
    Form form = make();
    if (form.language.is_empty() || form.count.least > form.count.most) return std::nullopt;
    schema_.forms.push_back(std::move(form));
    return entry->second = static_cast<FormId>(schema_.forms.size() - 1);
  }

  [[nodiscard]] std::vector<const Listing*> listings_of(const RuleSet& rules) const {
    std::vector<const Listing*> listings;
    for (const RuleId id : rules) {
      if (rules_.all[id].listing) listings.push_back(&*rules_.all[id].listing);
    }
    return listings;
  }

  [[nodiscard]] NumberRange range_of(const RuleSet& rules) const {
    NumberRange range;
    for (const RuleId id : rules) range.narrow(rules_.all[id].range);
    return range;
  }

  // A limit is met deep in an automaton, which does not know what it is for.
  template <typename Make>
  Form located(const RuleSet& rules, FormKind kind, const Make& make) {
    try {
      return {kind, make()};
    } catch (const Error& error) {
      fail(error.status(), "the schema at {} passes a limit: {}", pointer_of(rules), error.what());
    }
  }

  std::optional<FormId> number_form(const RuleSet& rules) {
    const NumberRange range = range_of(rules);
    return remembered(numbers_, range.key(),
                      [&] { return located(rules, FormKind::kWord, [&] { return number_language(range, effort_); }); });
  }

  std::optional<FormId> string_form(const RuleSet& rules) {
    Count length;
    std::vector<const Automaton*> patterns;
    for (const RuleId id : rules) {
      length.narrow(rules_.all[id].length);
      for (const auto& pattern : rules_.all[id].patterns) patterns.push_back(pattern.get());
    }
    const auto language = [&] {
      if (patterns.empty() || length.least > length.most) return Language(length);
      Automaton all = *patterns.front();
      for (const Automaton* other : std::span(patterns).subspan(1)) all = intersection(all, *other, effort_);
      return Language(std::move(all), length, effort_);
    };
    return remembered(strings_, StringKey(length.least, length.most, patterns),
                      [&] { return located(rules, FormKind::kString, language); });
  }

  void list_numbers(const RuleSet& rules, std::vector<std::u32string>& words) {
    const std::vector<const Listing*> listings = listings_of(rules);
    const NumberRange range = range_of(rules);
    for (const ListedNumber& number : listings.front()->numbers) {
      effort_.spend(32 + std::max(number.value.exponent, 0) + number.spelling.size());
      const auto lists_it = [&](const Listing* listing) {
        effort_.spend(listing->numbers.size());
        return std::ranges::find(listing->numbers, number.value, &ListedNumber::value) != listing->numbers.end();
      };
      if (range.contains(number.value) && std::all_of(listings.begin() + 1, listings.end(), lists_it)) {
        words.push_back(code_points(number.spelling));
      }
    }
  }

  void list_strings(const RuleSet& rules, std::vector<std::u32string>& strings) {
    const std::vector<const Listing*> listings = listings_of(rules);
    const std::optional<FormId> form = string_form(rules);
    if (!form) return;
    for (const std::u32string& text : listings.front()->strings) {
      effort_.spend((32 * listings.size()) + (4 * text.size()));
      const auto lists_it = [&](const Listing* listing) { return std::ranges::binary_search(listing->strings, text); };
      if (schema_.forms[*form].language.contains(text) && std::all_of(listings.begin() + 1, listings.end(), lists_it)) {
        strings.push_back(text);
      }
    }
  }

  std::optional<FormId> listed_form(FormKind kind, std::vector<std::u32string> texts) {
    if (texts.empty()) return std::nullopt;
    sort_uniquely(texts);
    return remembered(kind == FormKind::kWord ? listed_words_ : listed_strings_, texts,
                      [&] { return Form{kind, Language(one_of_texts(texts, effort_), {}, effort_)}; });
  }

  Form array_form(const RuleSet& rules) {
    Form form{FormKind::kArray};
    size_t prefix = 0;
    for (const RuleId id : rules) {
      form.count.narrow(rules_.all[id].item_count);
      prefix = std::max(prefix, rules_.all[id].prefix_items.size());
    }
    for (size_t index = 0; index <= prefix; ++index) {
      RuleSet item;
      effort_.spend(rules.size());
      for (const RuleId id : rules) {
        const Rule& rule = rules_.all[id];
        if (index < rule.prefix_items.size()) {
          item.push_back(rule.prefix_items[index]);
        } else if (rule.items) {
          item.push_back(*rule.items);
        }
      }
      (index < prefix ? form.prefix.emplace_back() : form.rest) = choice_of(std::move(item));
    }
    return form;
  }

  // Nothing if any name will do.
  std::optional<std::vector<std::string>> names_allowed_by(RuleId id) {
    std::vector<std::u32string> listed;
    for (const auto& [rules, types] : terms_of({id})) {
      if ((types & kStringBit) == 0) continue;
      if (!listings_of(rules).empty()) {
        list_strings(rules, listed);
      } else if (const std::optional<FormId> form = string_form(rules)) {
        const Language& language = schema_.forms[*form].language;
        if (language.is_free() && language.contains(U"") && language.longest() == Count::kUnlimited) return {};
        fail(SF_ERROR_UNSUPPORTED, "the keyword \"propertyNames\" at {} cannot be enforced: it does not list the names",
             rules_.all[id].pointer);
      }
    }
    std::vector<std::string> names;
    for (const std::u32string& codes : listed) {
      std::string& name = names.emplace_back();
      for (const char32_t code : codes) append_character(code, name);
    }
    std::ranges::sort(names);
    return names;
  }

  // What the rules of an object say together.
  struct Members {
    std::vector<std::string> names;  // In the schema's order.
    std::set<std::string> required;
    std::vector<std::vector<std::string>> name_lists;  // A name must be in each.
  };

  Members members_of(const RuleSet& rules) {
    Members members;
    std::set<std::string> seen;
    const auto mention = [&](const std::string& name) {
      effort_.spend(64 + name.size());
      if (seen.insert(name).second) members.names.push_back(name);
    };
    for (const RuleId id : rules) {
      for (const auto& property : rules_.all[id].properties) mention(property.first);
    }
    for (const RuleId id : rules) {
      const Rule& rule = rules_.all[id];
      std::ranges::for_each(rule.required, mention);
      members.required.insert(rule.required.begin(), rule.required.end());
      if (auto names = rule.property_names ? names_allowed_by(*rule.property_names) : std::nullopt) {
        std::ranges::for_each(*names, mention);
        members.name_lists.push_back(std::move(*names));
      }
    }
    if (members.names.size() > kMaxProperties) {
      fail(SF_ERROR_LIMIT, "the object at {} has more than {} properties", pointer_of(rules), kMaxProperties);
    }
    return members;
  }

  // Of the property with that name, or with none, of any that no rule names.
  ChoiceId property_value(const RuleSet& rules, const Members& members, const std::string* name) {
    const auto lacks_it = [&](const auto& names) {
      return name == nullptr || !std::ranges::binary_search(names, *name);
    };
    if (std::ranges::any_of(members.name_lists, lacks_it)) return choice_of({nothing()});
    RuleSet value;
    for (const RuleId id : rules) {
      const Rule& rule = rules_.all[id];
      effort_.spend(1 + rule.properties.size());
      const auto listed = std::ranges::find_if(
          rule.properties, [&](const auto& each) { return name != nullptr && each.first == *name; });
      if (listed != rule.properties.end()) {
        value.push_back(listed->second);
      } else if (rule.additional_properties) {
        value.push_back(*rule.additional_properties);
      }
    }
    return choice_of(std::move(value));
  }

  RuleId nothing() {
    if (!nothing_) {
      nothing_ = static_cast<RuleId>(rules_.all.size());
      rules_.all.push_back({.pointer = "#", .binds = true, .types = 0});
    }
    return *nothing_;
  }

  Form object_form(const RuleSet& rules) {
    Form form{FormKind::kObject};
    const Members members = members_of(rules);
    for (const std::string& name : members.names) {
      Property property{code_points(name), 0, property_value(rules, members, &name), members.required.contains(name),
                        form.required};
      for (const char32_t code : property.name) property.hash = hash_with(property.hash, code);
      form.required += property.is_required ? 1 : 0;
      form.properties.push_back(std::move(property));
    }
    std::ranges::sort(form.properties, {}, &Property::name);
    form.rest = property_value(rules, members, nullptr);
    form.count.least = form.required;
    bool lists_properties = false;
    bool invites_others = false;
    for (const RuleId id : rules) {
      form.count.narrow(rules_.all[id].property_count);
      lists_properties |= rules_.all[id].lists_properties;
      invites_others |= rules_.all[id].additional_properties.has_value();
    }
    form.is_closed = lists_properties && !invites_others && form.count.least == form.required;
    return form;
  }

  [[nodiscard]] uint32_t height_of(ChoiceId id) const { return schema_.choices[id].height; }

  // The members that the shallowest value of a container has, or some with the same heights.
  [[nodiscard]] std::vector<ChoiceId> needed_members(const Form& form) const {
    std::vector<ChoiceId> needed;
    if (form.kind == FormKind::kArray) {
      for (size_t index = 0; index < form.count.least && index <= form.prefix.size(); ++index) {
        needed.push_back(form.item(index));
      }
      return needed;
    }
    std::vector<ChoiceId> optional;
    for (const Property& property : form.properties)
      (property.is_required ? needed : optional).push_back(property.value);
    if (const size_t more = form.count.least - form.required; more > 0) {
      std::ranges::sort(optional, {}, [&](ChoiceId id) { return height_of(id); });
      const bool are_enough = more <= optional.size() && height_of(optional[more - 1]) < height_of(form.rest);
      needed.push_back(are_enough ? optional[more - 1] : form.rest);
    }
    return needed;
  }

  // Members are mostly found after their containers, so going backwards takes few rounds.
  void find_heights() {
    for (bool changed = true; std::exchange(changed, false);) {
      for (auto choice = schema_.choices.rbegin(); choice != schema_.choices.rend(); ++choice) {
        effort_.spend(1);
        for (const FormId id : choice->forms) {
          Form& form = schema_.forms[id];
          effort_.spend(4 + form.prefix.size() + form.properties.size());
          uint32_t height = form.kind == FormKind::kArray || form.kind == FormKind::kObject ? 1 : 0;
          for (const ChoiceId member : needed_members(form)) height = std::max(height, height_of(member) + 1);
          form.height = std::min(height, kNoValue);
          changed |= form.height < choice->height;
          choice->height = std::min(choice->height, form.height);
        }
      }
    }
  }

  // The innermost part that the root needs and that has no value.
  [[nodiscard]] std::string culprit() const {
    ChoiceId id = schema_.root;
    for (std::set<ChoiceId> seen; schema_.choices[id].forms.size() == 1 && seen.insert(id).second;) {
      const std::vector<ChoiceId> needed = needed_members(schema_.forms[schema_.choices[id].forms.front()]);
      id = *std::ranges::find(needed, kNoValue, [&](ChoiceId member) { return height_of(member); });
    }
    return pointer_of(*sets_[id]);
  }

  [[nodiscard]] std::string pointer_of(const RuleSet& set) const {
    return set.empty() ? "#" : rules_.all[set.front()].pointer;
  }

  using StringKey = std::tuple<uint32_t, uint32_t, std::vector<const Automaton*>>;

  Rules rules_;
  Effort& effort_;
  Schema schema_;
  std::optional<RuleId> nothing_;
  std::map<RuleSet, ChoiceId> choices_;
  std::vector<const RuleSet*> sets_;  // By choice.
  std::map<RuleSet, std::optional<FormId>> arrays_;
  std::map<RuleSet, std::optional<FormId>> objects_;
  std::map<std::string, std::optional<FormId>> numbers_;
  std::map<StringKey, std::optional<FormId>> strings_;
  std::map<std::vector<std::u32string>, std::optional<FormId>> listed_words_;
  std::map<std::vector<std::u32string>, std::optional<FormId>> listed_strings_;
};

}  // namespace

Schema compile_schema(std::string_view text, RootType root, Effort& effort) {
  effort.spend(text.size());
  const Json json = parse_json(text);
  // Taken for schemas, these would have only keywords that ask for nothing.
  if (json.find("json_schema") != nullptr || (json.find("name") != nullptr && json.find("schema") != nullptr)) {
    fail(SF_ERROR_ARGUMENT, "this is OpenAI's wrapper around a schema; give the \"schema\" within it");
  }
  return SchemaCompiler(read_rules(json, effort), effort).compile(root);
}

}  // namespace surefoot::grammar
