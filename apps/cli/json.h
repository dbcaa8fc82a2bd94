// What the files that use the JSON library itself have in common.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <surefoot/surefoot.hpp>
#include <vector>

namespace surefoot::cli {

using Json = nlohmann::ordered_json;

inline Json json_of(const std::vector<Event>& events) {
  Json list = Json::array();
  for (const Event& event : events) {
    list.push_back({{"kind", event.kind}, {"code", event.code}, {"device", event.device}, {"reason", event.reason}});
  }
  return list;
}

inline std::string line_of(const Json& object) {
  return object.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

}  // namespace surefoot::cli
