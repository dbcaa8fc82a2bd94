#include "hub/transport.h"

#include "hub/windows/proxy.h"
#include "hub/windows/system.h"
// It needs windows.h first.
#include <winhttp.h>

#include <cstdlib>
#include <map>

namespace surefoot::hub {
namespace {

ConnectionError::Kind kind_of(DWORD code) {
  switch (code) {
    case ERROR_WINHTTP_NAME_NOT_RESOLVED:
    case ERROR_WINHTTP_CANNOT_CONNECT:
      return ConnectionError::Kind::kUnreachable;
    case ERROR_WINHTTP_TIMEOUT:
    case ERROR_WINHTTP_CONNECTION_ERROR:
    case ERROR_WINHTTP_INVALID_SERVER_RESPONSE:  // Also for a connection that is closed with no answer.
    case ERROR_WINHTTP_RESEND_REQUEST:
    case WSAECONNABORTED:
    case WSAECONNRESET:
    case WSAETIMEDOUT:
      return ConnectionError::Kind::kBroken;
    default:
      return ConnectionError::Kind::kLasting;
  }
}

void check_request(bool succeeded) {
  if (succeeded) return;
  const DWORD code = GetLastError();
  std::string message = describe_error(code, GetModuleHandleW(L"winhttp.dll"));
  if (code == ERROR_WINHTTP_SECURE_FAILURE || code == ERROR_WINHTTP_SECURE_INVALID_CA ||
      code == ERROR_WINHTTP_SECURE_CHANNEL_ERROR) {
    message += " (if a proxy inspects your traffic, add its certificate authority to those that Windows trusts)";
  }
  throw ConnectionError(kind_of(code), message);
}

Handle owned(HINTERNET handle) {
  check_request(handle != nullptr);
  return {handle, [](void* opened) { WinHttpCloseHandle(opened); }};
}

void set_option(const Handle& handle, DWORD option, DWORD value) {
  check_request(WinHttpSetOption(handle.get(), option, &value, sizeof value));
}

struct Address {
  explicit Address(const std::string& url) {
    constexpr DWORD kWanted = ~DWORD{0};
    const std::wstring text = to_wide(url);
    URL_COMPONENTS parts{.dwStructSize = sizeof parts,
                         .dwHostNameLength = kWanted,
                         .dwUrlPathLength = kWanted,
                         .dwExtraInfoLength = kWanted};
    check_request(WinHttpCrackUrl(text.c_str(), 0, 0, &parts));
    is_secure = parts.nScheme == INTERNET_SCHEME_HTTPS;
    host.assign(parts.lpszHostName, parts.dwHostNameLength);
    port = parts.nPort;
    target.assign(parts.lpszUrlPath, parts.dwUrlPathLength).append(parts.lpszExtraInfo, parts.dwExtraInfoLength);
  }

  bool is_secure;
  std::wstring host;
  INTERNET_PORT port;
  std::wstring target;
};

Handle open_session(const std::optional<Proxy>& proxy) {
  const std::wstring agent = to_wide(kUserAgent);
  if (proxy && !proxy->address.empty()) {
    const std::wstring address = to_wide(proxy->address);
    return owned(WinHttpOpen(agent.c_str(), WINHTTP_ACCESS_TYPE_NAMED_PROXY, address.c_str(), nullptr, 0));
  }
  const DWORD access = proxy ? WINHTTP_ACCESS_TYPE_NO_PROXY : WINHTTP_ACCESS_TYPE_AUTOMATIC_PROXY;
  return owned(WinHttpOpen(agent.c_str(), access, nullptr, nullptr, 0));
}

int64_t ticks_of(const FILETIME& time) { return (int64_t{time.dwHighDateTime} << 32) | time.dwLowDateTime; }

}  // namespace

struct Transport::State {
  std::map<std::optional<std::string>, Handle> sessions;  // By the proxy's address. They keep the connections open.
  Handle connection{nullptr, nullptr};
  Handle request{nullptr, nullptr};

  void open_request(const Address& address, std::chrono::milliseconds timeout) {
    const std::optional<Proxy> proxy = proxy_from_environment(to_utf8(address.host), address.is_secure);
    const std::optional<std::string> key = proxy ? std::optional(proxy->address) : std::nullopt;
    if (!sessions.contains(key)) sessions.emplace(key, open_session(proxy));
    connection = owned(WinHttpConnect(sessions.at(key).get(), address.host.c_str(), address.port, 0));
    // A file store's signature covers the URL as it was spelled.
    const DWORD flags =
        WINHTTP_FLAG_ESCAPE_DISABLE | WINHTTP_FLAG_ESCAPE_DISABLE_QUERY | (address.is_secure ? WINHTTP_FLAG_SECURE : 0);
    request =
        owned(WinHttpOpenRequest(connection.get(), L"GET", address.target.c_str(), nullptr, nullptr, nullptr, flags));
    set_option(request, WINHTTP_OPTION_DISABLE_FEATURE, WINHTTP_DISABLE_REDIRECTS | WINHTTP_DISABLE_COOKIES);
    for (const DWORD wait :
         {WINHTTP_OPTION_RESOLVE_TIMEOUT, WINHTTP_OPTION_CONNECT_TIMEOUT, WINHTTP_OPTION_SEND_TIMEOUT,
          WINHTTP_OPTION_RECEIVE_RESPONSE_TIMEOUT, WINHTTP_OPTION_RECEIVE_TIMEOUT}) {
      set_option(request, wait, static_cast<DWORD>(timeout.count()));
    }
    // Otherwise it gives up on a server that asks for a client's certificate but would do without.
    if (address.is_secure) WinHttpSetOption(request.get(), WINHTTP_OPTION_CLIENT_CERT_CONTEXT, nullptr, 0);
    if (proxy && !proxy->user.empty()) {
      const std::wstring user = to_wide(proxy->user);
      const std::wstring password = to_wide(proxy->password);
      check_request(WinHttpSetCredentials(request.get(), WINHTTP_AUTH_TARGET_PROXY, WINHTTP_AUTH_SCHEME_BASIC,
                                          user.c_str(), password.c_str(), nullptr));
    }
  }
};

// The certificates are always Windows' own.
Transport::Transport(const Settings& /*settings*/) : state_(std::make_unique<State>()) {}

Transport::~Transport() = default;

void Transport::get(const std::string& url, const std::vector<std::string>& headers, std::chrono::seconds timeout,
                    const std::function<bool(std::string_view)>& receive) {
  state_->request.reset();
  state_->open_request(Address(url), timeout);
  HINTERNET request = state_->request.get();
  std::wstring lines;
  for (const std::string& line : headers) lines += to_wide(line) + L"\r\n";
  check_request(WinHttpSendRequest(request, lines.empty() ? nullptr : lines.c_str(), static_cast<DWORD>(lines.size()),
                                   nullptr, 0, 0, 0));
  check_request(WinHttpReceiveResponse(request, nullptr));

  std::vector<char> buffer(size_t{512} << 10);
  uint64_t received = 0;
  for (;;) {
    // A read of more than has arrived may wait for the rest, and lose it all if the connection breaks.
    DWORD count = 0;
    check_request(WinHttpQueryDataAvailable(request, &count));
    count = std::min(count, static_cast<DWORD>(buffer.size()));
    if (count > 0) check_request(WinHttpReadData(request, buffer.data(), count, &count));
    if (count == 0) break;
    received += count;
    if (!receive({buffer.data(), count})) return;
  }
  if (const uint64_t promised = std::strtoull(header("Content-Length").c_str(), nullptr, 10); received < promised) {
    throw ConnectionError(ConnectionError::Kind::kBroken,
                          fmt::format("the connection closed after {} of {} bytes", received, promised));
  }
}

long Transport::status() const {
  DWORD status = 0;
  DWORD bytes = sizeof status;
  if (state_->request) {
    WinHttpQueryHeaders(state_->request.get(), WINHTTP_QUERY_STATUS_CODE | WINHTTP_QUERY_FLAG_NUMBER, nullptr, &status,
                        &bytes, nullptr);
  }
  return static_cast<long>(status);
}

std::string Transport::header(const char* name, size_t index) const {
  const std::wstring wide_name = to_wide(name);
  DWORD bytes = 0;
  const auto query = [&](wchar_t* into) {
    auto which = static_cast<DWORD>(index);
    return WinHttpQueryHeaders(state_->request.get(), WINHTTP_QUERY_CUSTOM, wide_name.c_str(), into, &bytes, &which);
  };
  query(nullptr);
  std::wstring value(bytes / sizeof(wchar_t), L'\0');
  if (value.empty() || !query(value.data())) return "";
  return to_utf8(value.substr(0, bytes / sizeof(wchar_t)));
}

// It is a number of seconds, or a date.
std::chrono::seconds Transport::retry_after() const {
  const std::string text = header("Retry-After");
  if (text.find_first_not_of("0123456789") == std::string::npos) {
    return std::chrono::seconds(std::strtoll(text.c_str(), nullptr, 10));
  }
  SYSTEMTIME date{};
  FILETIME then{};
  FILETIME now{};
  if (!WinHttpTimeToSystemTime(to_wide(text).c_str(), &date) || !SystemTimeToFileTime(&date, &then)) return {};
  GetSystemTimeAsFileTime(&now);
  constexpr int64_t kTicksInSecond = 10'000'000;
  return std::chrono::seconds((ticks_of(then) - ticks_of(now)) / kTicksInSecond);
}

}  // namespace surefoot::hub
