#include "cli/json_object.h"

#include "cli/json.h"
#include "cli/output.h"

namespace surefoot::cli {
namespace {

template <class Value>
Json convert(const Value& value) {
  return value;
}

Json convert(const std::optional<double>& number) { return number ? Json(*number) : Json(); }

Json convert(const Figures& figures) {
  Json object;
  for (const auto& [name, number] : figures) object[name] = number;
  return object;
}

Json convert(const std::vector<Event>& events) { return json_of(events); }

}  // namespace

void print_json(const std::vector<std::pair<const char*, JsonValue>>& members) {
  Json object;
  for (const auto& [name, value] : members) {
    object[name] = std::visit([](const auto& held) { return convert(held); }, value);
  }
  print(line_of(object));
}

}  // namespace surefoot::cli
