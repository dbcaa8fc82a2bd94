#include "devices/device.h"

namespace surefoot {

DeviceFailure gpu_failure(const Error& error, const char* otherwise) {
  if (const auto* failure = dynamic_cast<const DeviceFailure*>(&error)) return *failure;
  const sf_status status = error.status();
  for (const sf_status other : {SF_CANCELLED, SF_ERROR_ARGUMENT, SF_ERROR_NOT_FOUND, SF_ERROR_IO, SF_ERROR_CORRUPT}) {
    if (status == other) throw Error(status, error.what());
  }
  return {status, status == SF_ERROR_OUT_OF_MEMORY ? "out_of_memory" : otherwise, error.what()};
}

std::optional<std::string> Device::objection_to(const Graph& graph) {
  const std::vector<std::string> reasons = objections(graph.view());
  for (sfp_id op = 0; op < reasons.size(); ++op) {
    if (!reasons[op].empty()) return formatted("it cannot run {}: {}", graph.op({op}).name, reasons[op]);
  }
  return std::nullopt;
}

}  // namespace surefoot
