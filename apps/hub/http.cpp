#include "hub/http.h"

#include <curl/curl.h>

#include <array>
#include <exception>
#include <optional>
#include <thread>

#include "hub/listing.h"

namespace surefoot::hub {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxAttempts = 5;
constexpr long kMaxRedirects = 10;
constexpr auto kFirstPause = 250ms;
constexpr auto kLongestPause = 60s;

template <class Value>
void set(CURL* curl, CURLoption option, Value value) {
  if (const CURLcode code = curl_easy_setopt(curl, option, value); code != CURLE_OK) {
    throw Error("libcurl refused option {}: {}", static_cast<int>(option), curl_easy_strerror(code));
  }
}

// Of the last response. Empty if it has no such header.
std::string header(CURL* curl, const char* name, size_t index = 0) {
  curl_header* found = nullptr;
  return curl_easy_header(curl, name, index, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
}

long status_of(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

bool is_success(long status) { return status == 200 || status == 206; }

struct Transfer {
  CURL* curl;
  const HttpClient::Receiver& receive;
  std::optional<uint64_t> position;
  std::exception_ptr exception;

  // Where in the file the response's body starts.
  [[nodiscard]] uint64_t start() const {
    constexpr std::string_view kUnit = "bytes ";
    const std::string range = status_of(curl) == 206 ? header(curl, "Content-Range") : "";
    return range.starts_with(kUnit) ? std::strtoull(range.c_str() + kUnit.size(), nullptr, 10) : 0;
  }

  static size_t write(char* bytes, size_t /*one*/, size_t count, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    if (!is_success(status_of(transfer.curl))) return 0;
    try {
      if (!transfer.position) transfer.position = transfer.start();
      transfer.receive(*transfer.position, {bytes, count});
      *transfer.position += count;
      return count;
    } catch (...) {
      transfer.exception = std::current_exception();
      return 0;
    }
  }
};

HttpError refusal(CURL* curl, long status) {
  const std::string message = header(curl, "X-Error-Message");
  HttpError error("the server answered with HTTP status {}{}{:.300}", status, message.empty() ? "" : ": ", message);
  error.status = status;
  error.code = header(curl, "X-Error-Code");
  error.transient = status == 408 || status == 429 || (status >= 500 && status != 501);
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
  error.retry_after = std::clamp(std::chrono::seconds(seconds), 0s, kLongestPause);
  return error;
}

HttpError broken_connection(CURLcode code, const char* detail, bool reached) {
  const char* advice = code == CURLE_PEER_FAILED_VERIFICATION
                           ? " (if a proxy inspects your traffic, set SSL_CERT_FILE to its certificate authority)"
                           : "";
  HttpError error("{}{}", *detail ? detail : curl_easy_strerror(code), advice);
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
      error.transient = reached;  // Someone with no network should hear so at once.
      break;
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
      error.transient = true;
      break;
    default:
      break;
  }
  return error;
}

}  // namespace

HttpClient::HttpClient(const Settings& settings, const Observer& observer)
    : settings_(settings), observer_(observer), curl_(curl_easy_init(), curl_easy_cleanup) {
  CURL* curl = curl_.get();
  if (!curl) throw Error("libcurl could not start");
  set(curl, CURLOPT_USERAGENT, "surefoot/" SUREFOOT_VERSION);
  set(curl, CURLOPT_PROTOCOLS_STR, settings.endpoint.starts_with("https://") ? "https" : "http,https");
  set(curl, CURLOPT_FOLLOWLOCATION, 1L);
  set(curl, CURLOPT_MAXREDIRS, kMaxRedirects);
  set(curl, CURLOPT_BUFFERSIZE, 512L * 1024);
  set(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(curl, CURLOPT_WRITEFUNCTION, &Transfer::write);
  if (!settings.certificate_file.empty()) {
    set(curl, CURLOPT_CAINFO, settings.certificate_file.c_str());
    set(curl, CURLOPT_PROXY_CAINFO, settings.certificate_file.c_str());
  }
  if (!settings.certificate_folder.empty()) {
    set(curl, CURLOPT_CAPATH, settings.certificate_folder.c_str());
    set(curl, CURLOPT_PROXY_CAPATH, settings.certificate_folder.c_str());
  }
}

void HttpClient::get(const std::string& url, uint64_t offset, std::chrono::seconds timeout, const Receiver& receive) {
  CURL* curl = curl_.get();
  // libcurl drops this header when a redirect changes the scheme, the host or the port.
  const bool authorize = !settings_.token.empty() && url.starts_with(settings_.endpoint + "/");
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      authorize ? curl_slist_append(nullptr, ("Authorization: Bearer " + settings_.token).c_str()) : nullptr,
      curl_slist_free_all);
  Transfer transfer{curl, receive};
  std::array<char, CURL_ERROR_SIZE> detail{};
  set(curl, CURLOPT_URL, url.c_str());
  set(curl, CURLOPT_HTTPHEADER, headers.get());
  set(curl, CURLOPT_RANGE, offset > 0 ? fmt::format("{}-", offset).c_str() : nullptr);
  set(curl, CURLOPT_CONNECTTIMEOUT, static_cast<long>(timeout.count()));
  set(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(timeout.count()));
  set(curl, CURLOPT_WRITEDATA, &transfer);
  set(curl, CURLOPT_ERRORBUFFER, detail.data());
  const CURLcode code = curl_easy_perform(curl);
  set(curl, CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));

  if (transfer.exception) std::rethrow_exception(transfer.exception);
  const long status = status_of(curl);
  reached_ = reached_ || status != 0;
  if (code != CURLE_OK && code != CURLE_WRITE_ERROR) throw broken_connection(code, detail.data(), reached_);
  if (!is_success(status)) throw refusal(curl, status);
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
  with_retries(
      [&] {
        page.body.clear();
        get(url, 0, settings_.listing_timeout, receive);
      },
      [] { return 0; });
  for (size_t index = 0; page.next_url.empty(); ++index) {
    const std::string links = header(curl_.get(), "Link", index);
    if (links.empty()) break;
    page.next_url = next_link(links);
  }
  if (page.next_url.starts_with('/')) {
    page.next_url.insert(0, url.substr(0, url.find('/', url.find("//") + 2)));
  }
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

std::string escape_path(std::string_view path) {
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, path.data(), static_cast<int>(path.size())), curl_free);
  if (!escaped) throw std::bad_alloc();
  std::string text = escaped.get();
  for (size_t at = 0; (at = text.find("%2F", at)) != std::string::npos;) text.replace(at, 3, "/");
  return text;
}

std::string next_link(std::string_view header) {
  constexpr size_t npos = std::string_view::npos;
  for (size_t open = header.find('<'); open != npos;) {
    const size_t close = header.find('>', open);
    if (close == npos) break;
    const size_t following = header.find('<', close);
    const std::string_view parameters = header.substr(close, following - close);
    if (parameters.find("rel=\"next\"") != npos || parameters.find("rel=next") != npos) {
      return std::string(header.substr(open + 1, close - open - 1));
    }
    open = following;
  }
  return "";
}

}  // namespace surefoot::hub
