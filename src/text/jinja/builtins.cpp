#include "text/jinja/builtins.h"

#include <algorithm>

namespace surefoot::jinja {

Call::Call(std::string_view name, std::string_view parameters, const Arguments& arguments) : arguments_(arguments) {
  if (parameters == "*") return;
  size_t matched = 0;
  for (size_t index = 0; !parameters.empty(); ++index) {
    std::string_view parameter = parameters.substr(0, parameters.find(' '));
    parameters.remove_prefix(std::min(parameter.size() + 1, parameters.size()));
    const bool is_optional = parameter.ends_with('?');
    if (is_optional) parameter.remove_suffix(1);
    given_.at(index) =
        index < arguments.positional.size() ? &arguments.positional[index] : arguments.named.find(parameter);
    if (has(index)) {
      ++matched;
    } else if (!is_optional) {
      fail(SF_ERROR_TEMPLATE, "'{}' needs the argument '{}'", name, parameter);
    }
  }
  if (matched < arguments.positional.size() + arguments.named.size()) {
    fail(SF_ERROR_TEMPLATE, "'{}' was given an argument that it does not take", name);
  }
}

Value Call::get(size_t parameter, const Value& fallback) const {
  return has(parameter) ? *given_[parameter] : fallback;
}

int64_t Call::integer(size_t parameter, int64_t fallback) const {
  return has(parameter) ? given_[parameter]->as_integer() : fallback;
}

const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Builtin::name);
  return found == table.end() ? nullptr : &*found;
}

const Builtin* find_filter(std::string_view name) {
  const Builtin* filter = find_builtin(scalar_filters(), name);
  return filter != nullptr ? filter : find_builtin(sequence_filters(), name);
}

Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments) {
  const Descent descent;  // `map` can be told to apply `map`.
  const Builtin* filter = find_filter(name);
  if (filter == nullptr) fail(SF_ERROR_TEMPLATE, "there is no filter named '{}'", name);
  return (*filter)(subject, arguments);
}

bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments) {
  charge(1);
  const Builtin* test = find_test(name);
  if (test == nullptr) fail(SF_ERROR_TEMPLATE, "there is no test named '{}'", name);
  return (*test)(subject, arguments).truth();
}

}  // namespace surefoot::jinja
