// The one exception type. It carries the status that the C ABI returns and a message that names the cause.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "base/formatted.h"
#include "surefoot/status.h"

namespace surefoot {

class Error : public std::runtime_error {
 public:
  Error(sf_status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  [[nodiscard]] sf_status status() const { return status_; }

 private:
  sf_status status_;
};

// Messages start in lower case, end without a full stop, and say what to do where there is something to do.
template <typename... Arguments>
[[noreturn]] void fail(sf_status status, fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  throw Error(status, formatted(pattern, std::forward<Arguments>(arguments)...));
}

}  // namespace surefoot
