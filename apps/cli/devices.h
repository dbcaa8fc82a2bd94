// The report of sf_devices, for people.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace surefoot::cli {

// `context` is the length that the user asked for.
void print_devices(const std::string& report_json, std::optional<size_t> context);

}  // namespace surefoot::cli
