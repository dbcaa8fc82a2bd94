#include "hub/transport.h"

#include <curl/curl.h>

#include <array>
#include <exception>

namespace surefoot::hub {
namespace {

struct Transfer {
  const std::function<bool(std::string_view)>& receive;
  std::exception_ptr exception;

  static size_t write(char* bytes, size_t /*one*/, size_t count, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    try {
      return transfer.receive({bytes, count}) ? count : 0;
    } catch (...) {
      transfer.exception = std::current_exception();
      return 0;
    }
  }
};

ConnectionError::Kind kind_of(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
      return ConnectionError::Kind::kUnreachable;
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
      return ConnectionError::Kind::kBroken;
    default:
      return ConnectionError::Kind::kLasting;
  }
}

}  // namespace

struct Transport::State {
  std::array<char, CURL_ERROR_SIZE> detail{};
  Handle curl{curl_easy_init(), curl_easy_cleanup};

  template <class Value>
  void set(CURLoption option, Value value) const {
    if (const CURLcode code = curl_easy_setopt(curl.get(), option, value); code != CURLE_OK) {
      throw Error("libcurl refused option {}: {}", static_cast<int>(option), curl_easy_strerror(code));
    }
  }
};

Transport::Transport(const Settings& settings) : state_(std::make_unique<State>()) {
  if (!state_->curl) throw Error("libcurl could not start");
  state_->set(CURLOPT_USERAGENT, kUserAgent);
  state_->set(CURLOPT_PROTOCOLS_STR, "http,https");
  state_->set(CURLOPT_BUFFERSIZE, 512L * 1024);
  state_->set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  state_->set(CURLOPT_WRITEFUNCTION, &Transfer::write);
  state_->set(CURLOPT_ERRORBUFFER, state_->detail.data());
  if (!settings.certificate_file.empty()) {
    state_->set(CURLOPT_CAINFO, settings.certificate_file.c_str());
    state_->set(CURLOPT_PROXY_CAINFO, settings.certificate_file.c_str());
  }
  if (!settings.certificate_folder.empty()) {
    state_->set(CURLOPT_CAPATH, settings.certificate_folder.c_str());
    state_->set(CURLOPT_PROXY_CAPATH, settings.certificate_folder.c_str());
  }
}

Transport::~Transport() = default;

void Transport::get(const std::string& url, const std::vector<std::string>& headers, std::chrono::seconds timeout,
                    const std::function<bool(std::string_view)>& receive) {
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> lines(nullptr, curl_slist_free_all);
  for (const std::string& line : headers) {
    curl_slist* first = curl_slist_append(lines.get(), line.c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!lines) lines.reset(first);
  }
  Transfer transfer{receive};
  state_->set(CURLOPT_URL, url.c_str());
  state_->set(CURLOPT_HTTPHEADER, lines.get());
  state_->set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(timeout.count()));
  state_->set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(timeout.count()));
  state_->set(CURLOPT_WRITEDATA, &transfer);
  const CURLcode code = curl_easy_perform(state_->curl.get());

  if (transfer.exception) std::rethrow_exception(transfer.exception);
  if (code == CURLE_OK || code == CURLE_WRITE_ERROR) return;
  std::string message = state_->detail.front() != '\0' ? state_->detail.data() : curl_easy_strerror(code);
  if (code == CURLE_PEER_FAILED_VERIFICATION) {
    message += " (if a proxy inspects your traffic, set SSL_CERT_FILE to its certificate authority)";
  }
  throw ConnectionError(kind_of(code), message);
}

long Transport::status() const {
  long status = 0;
  curl_easy_getinfo(state_->curl.get(), CURLINFO_RESPONSE_CODE, &status);
  return status;
}

std::string Transport::header(const char* name, size_t index) const {
  curl_header* found = nullptr;
  return curl_easy_header(state_->curl.get(), name, index, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
}

std::chrono::seconds Transport::retry_after() const {
  curl_off_t seconds = 0;
  curl_easy_getinfo(state_->curl.get(), CURLINFO_RETRY_AFTER, &seconds);
  return std::chrono::seconds(seconds);
}

}  // namespace surefoot::hub
