// Single GET requests, through the system's library: libcurl or WinHTTP. It sees to proxies and certificates, and keeps
// connections open. It follows no redirect and keeps no cookie.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "hub/common.h"
#include "hub/settings.h"

namespace surefoot::hub {

inline constexpr const char* kUserAgent = "surefoot/" SUREFOOT_VERSION;

// A request that got no answer, or half of one.
struct ConnectionError : Error {
  enum class Kind { kUnreachable, kBroken, kLasting };

  ConnectionError(Kind its_kind, std::string_view message) : Error("{}", message), kind(its_kind) {}

  Kind kind;
};

class Transport {
 public:
  explicit Transport(const Settings& settings);
  ~Transport();

  // `receive` gets each piece of the body, whatever the status, and returns whether it wants more. What it throws is
  // passed on. `timeout` is how long the server may be silent.
  void get(const std::string& url, const std::vector<std::string>& headers, std::chrono::seconds timeout,
           const std::function<bool(std::string_view bytes)>& receive);

  // Of the latest response, from its first piece on. Each is 0 or empty where there is none.
  [[nodiscard]] long status() const;
  [[nodiscard]] std::string header(const char* name, size_t index = 0) const;
  [[nodiscard]] std::chrono::seconds retry_after() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace surefoot::hub
