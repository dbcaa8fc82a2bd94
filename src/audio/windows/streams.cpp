#include "audio/streams.h"

#include <fcntl.h>
#include <io.h>

#include <array>
#include <cerrno>

#include "base/windows/system.h"

namespace surefoot {

// The C library's own is in text mode, which is the app's to change.
Stream open_standard_input() {
  HANDLE copy = nullptr;
  errno = EBADF;
  if (!DuplicateHandle(GetCurrentProcess(), GetStdHandle(STD_INPUT_HANDLE), GetCurrentProcess(), &copy, 0, FALSE,
                       DUPLICATE_SAME_ACCESS)) {
    return {nullptr, std::fclose};
  }
  const int descriptor = _open_osfhandle(reinterpret_cast<intptr_t>(copy), _O_RDONLY | _O_BINARY | _O_NOINHERIT);
  if (descriptor < 0) CloseHandle(copy);
  return {descriptor < 0 ? nullptr : _fdopen(descriptor, "rb"), std::fclose};
}

// msvcrt's tmpfile writes to the root of the drive, which few users may.
Stream open_temporary_file() {
  std::array<wchar_t, MAX_PATH + 1> folder = {};
  std::array<wchar_t, MAX_PATH> name = {};
  if (GetTempPathW(static_cast<DWORD>(folder.size()), folder.data()) == 0 ||
      GetTempFileNameW(folder.data(), L"sf", 0, name.data()) == 0) {
    errno = GetLastError() == ERROR_ACCESS_DENIED ? EACCES : ENOENT;
    return {nullptr, std::fclose};
  }
  return {_wfopen(name.data(), L"w+bDN"), std::fclose};  // Deleted when it is closed, and not inherited.
}

bool seek_stream(std::FILE* stream, int64_t position) { return _fseeki64(stream, position, SEEK_SET) == 0; }

}  // namespace surefoot
