#include "base/file.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/path.h"
#include "base/windows/system.h"

namespace surefoot {
namespace {

[[noreturn]] void fail_to(const char* action, const std::filesystem::path& path, DWORD code) {
  if (means_absence(code)) fail(SF_ERROR_NOT_FOUND, "{} does not exist", to_utf8(path));
  fail(code == ERROR_NOT_ENOUGH_MEMORY ? SF_ERROR_OUT_OF_MEMORY : SF_ERROR_IO, "cannot {} {}: {}", action,
       to_utf8(path), describe_windows_error(code));
}

}  // namespace

File::File(std::filesystem::path path) : path_(std::move(path)) {
  // With backup semantics a folder opens too, where it would otherwise be reported as "access denied". Unless
  // a handle is overlapped, its reads take turns.
  OwnedHandle handle = open_handle(path_, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, OPEN_EXISTING,
                                   FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OVERLAPPED);
  if (!handle) fail_to("open", path_, GetLastError());
  HANDLE opened = handle.get();
  if (GetFileType(opened) != FILE_TYPE_DISK) fail(SF_ERROR_IO, "{} is a pipe or device, not a file", to_utf8(path_));
  FILE_STANDARD_INFO facts = {};
  if (!GetFileInformationByHandleEx(opened, FileStandardInfo, &facts, sizeof facts)) {
    fail_to("open", path_, GetLastError());
  }
  if (facts.Directory) fail(SF_ERROR_IO, "{} is a folder, not a file", to_utf8(path_));
  size_ = static_cast<uint64_t>(facts.EndOfFile.QuadPart);
  handle_ = reinterpret_cast<intptr_t>(handle.release());
}

File::~File() { CloseHandle(reinterpret_cast<HANDLE>(handle_)); }

size_t File::read_some(uint64_t offset, std::span<std::byte> into) const {
  const OwnedHandle done(CreateEventW(nullptr, TRUE, FALSE, nullptr));
  if (!done) fail_to("read", path_, GetLastError());
  OVERLAPPED position = {};
  position.hEvent = done.get();
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  const auto wanted = static_cast<DWORD>(std::min(into.size(), size_t{1} << 30));
  DWORD count = 0;
  auto* file = reinterpret_cast<HANDLE>(handle_);
  const bool started = ReadFile(file, into.data(), wanted, nullptr, &position) || GetLastError() == ERROR_IO_PENDING;
  if (!started || !GetOverlappedResult(file, &position, &count, TRUE)) {
    if (const DWORD code = GetLastError(); code != ERROR_HANDLE_EOF) fail_to("read", path_, code);
  }
  return count;
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  const File file(path);
  if (file.size() == 0) return;
  const OwnedHandle mapping(
      CreateFileMappingW(reinterpret_cast<HANDLE>(file.handle_), nullptr, PAGE_READONLY, 0, 0, nullptr));
  const void* start = mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, 0) : nullptr;
  if (start == nullptr) fail_to("map", path, GetLastError());
  bytes_ = {static_cast<const std::byte*>(start), file.size()};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) UnmapViewOfFile(bytes_.data());
}

}  // namespace surefoot
