#include "server/system.h"

#include <winsock2.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <system_error>

#include "cli/windows/wide.h"

namespace surefoot::server {
namespace {

constexpr size_t kMostBytesAtOnce = size_t{1} << 20;

std::atomic<bool> was_signalled = false;

SOCKET handle_of(Socket socket) { return static_cast<SOCKET>(socket); }

void turn_on(Socket socket, int level, int option) {
  const BOOL yes = TRUE;
  setsockopt(handle_of(socket), level, option, reinterpret_cast<const char*>(&yes), sizeof yes);
}

void never_block(Socket socket) {
  u_long yes = 1;
  ioctlsocket(handle_of(socket), static_cast<long>(FIONBIO), &yes);
}

ptrdiff_t outcome_of_failure() { return WSAGetLastError() == WSAEWOULDBLOCK ? 0 : -1; }

BOOL WINAPI note_stop_signal(DWORD event) {
  return (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) && !was_signalled.exchange(true) ? TRUE : FALSE;
}

[[noreturn]] void fail_to_keep(DWORD cause) {
  throw std::system_error(static_cast<int>(cause), std::system_category(), "cannot keep the upload");
}

}  // namespace

// Here SO_REUSEADDR would let another program take the port over.
void prepare_listener(Socket listener) { turn_on(listener, SOL_SOCKET, SO_EXCLUSIVEADDRUSE); }

void start_listening(Socket listener) {
  listen(handle_of(listener), SOMAXCONN);
  never_block(listener);
}

std::string socket_failure() { return std::system_category().message(WSAGetLastError()); }

std::optional<Socket> accept_from(Socket listener) {
  const SOCKET accepted = accept(handle_of(listener), nullptr, nullptr);
  if (accepted == INVALID_SOCKET) return std::nullopt;
  const auto socket = static_cast<Socket>(accepted);
  SetHandleInformation(reinterpret_cast<HANDLE>(accepted), HANDLE_FLAG_INHERIT, 0);
  never_block(socket);
  turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
  return socket;
}

ptrdiff_t receive_some(Socket socket, std::span<char> into) {
  const int count = recv(handle_of(socket), into.data(), static_cast<int>(std::min(into.size(), kMostBytesAtOnce)), 0);
  return count > 0 ? count : count == 0 ? -1 : outcome_of_failure();
}

ptrdiff_t send_some(Socket socket, std::string_view bytes) {
  bytes = bytes.substr(0, kMostBytesAtOnce);
  const int count = send(handle_of(socket), bytes.data(), static_cast<int>(bytes.size()), 0);
  return count >= 0 ? count : outcome_of_failure();
}

void await_socket(Socket socket, Direction direction, std::chrono::milliseconds longest) {
  WSAPOLLFD watched{handle_of(socket), static_cast<SHORT>(direction == Direction::kIn ? POLLRDNORM : POLLWRNORM), 0};
  WSAPoll(&watched, 1, static_cast<int>(longest.count()));
}

// Windows has no event for a closed connection that mere data does not raise too, so these are only looked at.
std::vector<size_t> await_callers(Socket listener, std::span<const Socket> sockets, std::chrono::milliseconds longest) {
  await_socket(listener, Direction::kIn, longest);
  std::vector<size_t> closed;
  for (size_t index = 0; index < sockets.size(); ++index) {
    char next = 0;
    const int count = recv(handle_of(sockets[index]), &next, 1, MSG_PEEK);
    if (count == 0 || (count < 0 && outcome_of_failure() < 0)) closed.push_back(index);
  }
  return closed;
}

void stop_sending(Socket socket) { shutdown(handle_of(socket), SD_SEND); }

void stop_both_ways(Socket socket) { shutdown(handle_of(socket), SD_BOTH); }

void close_socket(Socket socket) { closesocket(handle_of(socket)); }

// In the user's own temporary folder.
ScratchFile::ScratchFile(std::string_view bytes) {
  std::array<wchar_t, MAX_PATH + 1> folder{};
  std::array<wchar_t, MAX_PATH + 1> name{};
  if (GetTempPathW(static_cast<DWORD>(folder.size()), folder.data()) == 0 ||
      GetTempFileNameW(folder.data(), L"sf", 0, name.data()) == 0) {
    fail_to_keep(GetLastError());
  }
  HANDLE file = CreateFileW(name.data(), GENERIC_WRITE, 0, nullptr, CREATE_ALWAYS, FILE_ATTRIBUTE_TEMPORARY, nullptr);
  DWORD cause = file == INVALID_HANDLE_VALUE ? GetLastError() : 0;
  for (DWORD count = 0; cause == 0 && !bytes.empty(); bytes.remove_prefix(count)) {
    const auto wanted = static_cast<DWORD>(std::min(bytes.size(), kMostBytesAtOnce));
    if (WriteFile(file, bytes.data(), wanted, &count, nullptr) == 0) cause = GetLastError();
  }
  if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
  if (cause != 0) {
    DeleteFileW(name.data());
    fail_to_keep(cause);
  }
  path_ = cli::narrowed(name.data());
}

ScratchFile::~ScratchFile() { DeleteFileW(cli::widened(path_).c_str()); }

void catch_stop_signals() { SetConsoleCtrlHandler(note_stop_signal, TRUE); }

bool has_stop_signal() { return was_signalled; }

}  // namespace surefoot::server
