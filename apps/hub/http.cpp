#include "hub/http.h"

#include <cstdlib>
#include <optional>
#include <thread>

#include "hub/listing.h"
#include "hub/transport.h"
#include "hub/url.h"

namespace surefoot::hub {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxAttempts = 5;
constexpr int kMaxRedirects = 10;
constexpr size_t kMaxRedirectBytes = size_t{64} << 10;
constexpr auto kFirstPause = 250ms;
constexpr auto kLongestPause = 60s;

bool is_success(long status) { return status == 200 || status == 206; }

bool is_redirect(long status) { return (status >= 301 && status <= 303) || status == 307 || status == 308; }

// Where in the file the response's body starts.
uint64_t start_of_body(const Transport& response) {
  constexpr std::string_view kUnit = "bytes ";
  const std::string range = response.status() == 206 ? response.header("Content-Range") : "";
  return range.starts_with(kUnit) ? std::strtoull(range.c_str() + kUnit.size(), nullptr, 10) : 0;
}

HttpError refusal(const Transport& response) {
  const long status = response.status();
  const std::string message = response.header("X-Error-Message");
  HttpError error("the server answered with HTTP status {}{}{:.300}", status, message.empty() ? "" : ": ", message);
  error.status = status;
  error.code = response.header("X-Error-Code");
  error.transient = status == 408 || status == 429 || (status >= 500 && status != 501);
  error.retry_after = std::clamp<std::chrono::seconds>(response.retry_after(), 0s, kLongestPause);
  return error;
}

}  // namespace

HttpClient::HttpClient(const Settings& settings, const Observer& observer)
    : settings_(settings), observer_(observer), transport_(std::make_unique<Transport>(settings)) {}

HttpClient::~HttpClient() = default;

void HttpClient::request(const std::string& url, uint64_t offset, std::chrono::seconds timeout,
                         const Receiver& receive) {
  const std::string scheme = ascii_upper(url.substr(0, url.find("://")));
  const bool is_secure = settings_.endpoint.starts_with("https://");
  if (scheme != "HTTPS" && (is_secure || scheme != "HTTP")) {
    throw HttpError("the server pointed to {:.200}, which is not an {} address", url, is_secure ? "https" : "http");
  }
  std::vector<std::string> headers{"Accept: */*"};
  if (offset > 0) headers.push_back(fmt::format("Range: bytes={}-", offset));
  if (!settings_.token.empty() && is_same_origin(url, settings_.endpoint)) {
    headers.push_back("Authorization: Bearer " + settings_.token);
  }
  std::optional<uint64_t> position;
  size_t unwanted_bytes = 0;
  const auto take = [&](std::string_view bytes) {
    reached_ = true;
    if (!position) {
      // A connection can be used again only once its answer has been read to the end.
      const long status = transport_->status();
      if (!is_success(status)) return is_redirect(status) && (unwanted_bytes += bytes.size()) <= kMaxRedirectBytes;
      position = start_of_body(*transport_);
    }
    receive(*position, bytes);
    *position += bytes.size();
    return true;
  };
  try {
    transport_->get(url, headers, timeout, take);
    reached_ = true;
  } catch (const ConnectionError& broken) {
    HttpError error("{}", broken.what());
    // Someone with no network should hear so at once.
    error.transient = broken.kind == ConnectionError::Kind::kBroken ||
                      (broken.kind == ConnectionError::Kind::kUnreachable && reached_);
    throw std::move(error);
  }
}

std::string HttpClient::get(std::string url, uint64_t offset, std::chrono::seconds timeout, const Receiver& receive) {
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    request(url, offset, timeout, receive);
    if (is_success(transport_->status())) return url;
    const std::string location = is_redirect(transport_->status()) ? transport_->header("Location") : "";
    if (location.empty()) throw refusal(*transport_);
    url = resolve_url(url, location);
  }
  throw HttpError("the server answered with more than {} redirects", kMaxRedirects);
}

void HttpClient::get_file(const std::string& url, uint64_t offset, const Receiver& receive) {
  get(url, offset, settings_.download_timeout, receive);
}

Page HttpClient::get_page(const std::string& url) {
  Page page;
  const Receiver receive = [&](uint64_t /*position*/, std::string_view bytes) {
    if (page.body.size() + bytes.size() > kMaxDocumentBytes) {
      throw Error("the hub's answer is longer than {} bytes", kMaxDocumentBytes);
    }
    page.body += bytes;
  };
  std::string source;
  with_retries(
      [&] {
        page.body.clear();
        source = get(url, 0, settings_.listing_timeout, receive);
      },
      [] { return 0; });
  for (size_t index = 0; page.next_url.empty(); ++index) {
    const std::string links = transport_->header("Link", index);
    if (links.empty()) break;
    page.next_url = next_link(links);
  }
  if (!page.next_url.empty()) page.next_url = resolve_url(source, page.next_url);
  return page;
}

void HttpClient::with_retries(const std::function<void()>& attempt, const std::function<uint64_t()>& progress) const {
  uint64_t height = progress();
  for (int failures = 1;; ++failures) {
    try {
      attempt();
      return;
    } catch (const HttpError& error) {
      if (progress() > height) {
        height = progress();
        failures = 1;
      }
      if (!error.transient || failures == kMaxAttempts) throw;
      observer_.on_message(fmt::format("{}; trying again", error.what()));
      std::this_thread::sleep_for(
          std::max<std::chrono::milliseconds>(error.retry_after, kFirstPause * (1 << (failures - 1))));
    }
  }
}

}  // namespace surefoot::hub
