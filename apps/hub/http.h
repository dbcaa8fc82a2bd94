// GET requests to a hub. Redirects are followed, and the token goes to the hub's own origin alone.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "hub/common.h"
#include "hub/settings.h"

namespace surefoot::hub {

// A request that got no answer, half an answer, or a status other than 200 and 206.
struct HttpError : Error {
  using Error::Error;

  long status = 0;         // 0 unless the server refused.
  std::string code;        // The hub's word for the cause, such as "GatedRepo".
  bool transient = false;  // Whether trying again may help.
  std::chrono::seconds retry_after{};
};

struct Page {
  std::string body;
  std::string next_url;  // Empty on the last page.
};

class Transport;

class HttpClient {
 public:
  // Both must outlive the client.
  HttpClient(const Settings& settings, const Observer& observer);
  ~HttpClient();

  // One page of the API, with retries.
  Page get_page(const std::string& url);

  // One attempt at a file from `offset` on. `receive` is told where in the file each piece belongs, since a server
  // may ignore the range and start at 0. What it throws ends the transfer and is passed on.
  using Receiver = std::function<void(uint64_t position, std::string_view bytes)>;
  void get_file(const std::string& url, uint64_t offset, const Receiver& receive);

  // Runs `attempt` until it returns, pausing after each transient HttpError. The count of failures starts again
  // whenever `progress` has reached a new height.
  void with_retries(const std::function<void()>& attempt, const std::function<uint64_t()>& progress) const;

 private:
  // Follows redirects, and returns the URL that answered.
  std::string get(std::string url, uint64_t offset, std::chrono::seconds timeout, const Receiver& receive);
  // Passes on only the body of a success.
  void request(const std::string& url, uint64_t offset, std::chrono::seconds timeout, const Receiver& receive);

  const Settings& settings_;
  const Observer& observer_;
  std::unique_ptr<Transport> transport_;
  bool reached_ = false;  // Whether the hub has ever answered.
};

}  // namespace surefoot::hub
