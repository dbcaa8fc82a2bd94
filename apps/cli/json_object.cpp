#include "cli/json_object.h"

#include <nlohmann/json.hpp>

#include "cli/output.h"

namespace surefoot::cli {
namespace {

using Json = nlohmann::ordered_json;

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

Json convert(const std::vector<Event>& events) {
  Json list = Json::array();
  for (const Event& event : events) {
    list.push_back({{"kind", event.kind}, {"code", event.code}, {"device", event.device}, {"reason", event.reason}});
  }
  return list;
}

}  // namespace

void print_json(const std::vector<std::pair<const char*, JsonValue>>& members) {
  Json object;
  for (const auto& [name, value] : members) {
    object[name] = std::visit([](const auto& held) { return convert(held); }, value);
  }
  print(object.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n');
}

}  // namespace surefoot::cli
