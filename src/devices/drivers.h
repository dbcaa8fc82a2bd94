// The drivers that are installed for a GPU API, found without loading any. Each can be started alone, so that one's
// trouble costs no other's devices.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/child_process.h"

namespace surefoot {

struct Driver {
  std::string name;     // For people. Empty if it stands for all of the API's drivers.
  std::string stamp;    // It changes when the driver is updated.
  Variables variables;  // They make the API's loader start this driver alone.
  // They keep other programs' code, such as overlays, out of its process. Empty if the API has no such thing.
  Variables without_layers;
};

// Never empty: where they cannot be told apart, one stands for all.
std::vector<Driver> installed_drivers(std::string_view api);

// For an API of one maker's cards, how many of them the system shows, with a driver or without. A driver that is named
// in the environment counts as one.
std::optional<size_t> cards_for(std::string_view api);

// What to tell a user for whom the API's drivers start, and list nothing.
std::string reason_for_no_device(std::string_view api);

// One that stands for all of `drivers`.
Driver joined(const std::vector<Driver>& drivers);

}  // namespace surefoot
