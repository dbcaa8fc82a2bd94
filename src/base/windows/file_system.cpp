#include "base/file_system.h"

#include <optional>
#include <string_view>

#include "base/windows/system.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;

// After this, Windows takes a path as it stands and at any length.
constexpr std::wstring_view kVerbatim = LR"(\\?\)";
constexpr std::wstring_view kDevice = LR"(\\.\)";
constexpr std::wstring_view kShare = LR"(\\)";

bool is_slash(wchar_t letter) { return letter == L'\\' || letter == L'/'; }

// With no access asked for, it opens whatever others hold it for.
OwnedHandle open_to_ask(const fs::path& path, DWORD flags = 0) {
  return open_handle(path, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, OPEN_EXISTING,
                     flags | FILE_FLAG_BACKUP_SEMANTICS);
}

std::optional<BY_HANDLE_FILE_INFORMATION> facts_of(const OwnedHandle& file) {
  BY_HANDLE_FILE_INFORMATION facts{};
  return file && GetFileInformationByHandle(file.get(), &facts) ? std::optional(facts) : std::nullopt;
}

uint64_t joined_words(DWORD high, DWORD low) { return (uint64_t{high} << 32) | low; }

}  // namespace

FolderEntry entry_at(const fs::path& path) {
  // To open a pipe would use up the connection that its reader needs.
  if (absolute_path(path).native().starts_with(kDevice)) return {FolderEntry::kPipeOrDevice};
  const OwnedHandle file = open_to_ask(path);
  const auto facts = facts_of(file);
  if (!facts) {
    const DWORD code = GetLastError();
    return means_absence(code) ? FolderEntry()
                               : FolderEntry{.kind = FolderEntry::kUnreadable, .failure = windows_error(code)};
  }
  if ((facts->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) return {FolderEntry::kFolder};
  const FILETIME time = facts->ftLastWriteTime;
  return {FolderEntry::kFile, joined_words(facts->nFileSizeHigh, facts->nFileSizeLow),
          static_cast<int64_t>(joined_words(time.dwHighDateTime, time.dwLowDateTime))};
}

bool is_named(const fs::path& path) {
  const OwnedHandle file = open_to_ask(path, FILE_FLAG_OPEN_REPARSE_POINT);
  return file || !means_absence(GetLastError());
}

bool is_same_file(const fs::path& first, const fs::path& second) {
  // A file's index holds only while it is open.
  const OwnedHandle first_file = open_to_ask(first);
  const OwnedHandle second_file = open_to_ask(second);
  const auto one = facts_of(first_file);
  const auto other = facts_of(second_file);
  return one && other && one->dwVolumeSerialNumber == other->dwVolumeSerialNumber &&
         one->nFileIndexHigh == other->nFileIndexHigh && one->nFileIndexLow == other->nFileIndexLow;
}

std::vector<fs::path> paths_in_folder(const fs::path& folder, std::error_code& failure) {
  failure.clear();
  std::vector<fs::path> paths;
  WIN32_FIND_DATAW found{};
  HANDLE search =
      FindFirstFileExW(system_path(folder / "*").c_str(), FindExInfoBasic, &found, FindExSearchNameMatch, nullptr, 0);
  if (search == INVALID_HANDLE_VALUE) {
    // Only a drive's root can be so empty as to lack "." and "..".
    if (const DWORD code = GetLastError(); code != ERROR_FILE_NOT_FOUND) failure = windows_error(code);
    return paths;
  }
  const std::unique_ptr<void, decltype(&FindClose)> closer(search, FindClose);
  do {
    if (const std::wstring_view name = found.cFileName; name != L"." && name != L"..") paths.push_back(folder / name);
  } while (FindNextFileW(search, &found));
  if (const DWORD code = GetLastError(); code != ERROR_NO_MORE_FILES) failure = windows_error(code);
  return paths;
}

bool is_absolute_path(const fs::path& path) {
  const std::wstring& text = path.native();
  return text.size() > 2 && (text[1] == L':' ? is_slash(text[2]) : is_slash(text[0]) && is_slash(text[1]));
}

fs::path absolute_path(const fs::path& path) {
  std::wstring full(kLongestPath, L'\0');
  const DWORD length = GetFullPathNameW(path.c_str(), kLongestPath, full.data(), nullptr);
  return full.substr(0, length < kLongestPath ? length : 0);
}

fs::path shareable_path(const fs::path& path) { return absolute_path(path); }

// A short path stays as it is, since not every library that is loaded by a verbatim one can read its own.
fs::path system_path(const fs::path& path) {
  constexpr size_t kLongestFolder = MAX_PATH - 13;  // Windows keeps room for a file's 8.3 name.
  const std::wstring full = absolute_path(path).native();
  if (full.size() <= kLongestFolder || full.starts_with(kVerbatim) || full.starts_with(kDevice)) return full;
  return std::wstring(kVerbatim) + (full.starts_with(kShare) ? L"UNC" + full.substr(1) : full);
}

void make_folder(const fs::path& folder) {
  const fs::path full = absolute_path(folder);
  const auto make = [&] { return CreateDirectoryW(system_path(full).c_str(), nullptr) ? 0 : GetLastError(); };
  if (make() != ERROR_PATH_NOT_FOUND || !full.has_relative_path()) return;
  make_folder(full.parent_path());
  make();
}

std::error_code remove_file(const fs::path& path) {
  const DWORD code = DeleteFileW(system_path(path).c_str()) ? 0 : GetLastError();
  return code == 0 || means_absence(code) ? std::error_code() : windows_error(code);
}

// A file cannot be replaced while it is open, and a virus scanner or another reader has it so for a moment.
std::error_code move_file(const fs::path& from, const fs::path& to) {
  constexpr DWORD kLongestPause = 64;  // In milliseconds.
  for (DWORD pause = 1;; pause *= 2) {
    if (MoveFileExW(system_path(from).c_str(), system_path(to).c_str(), MOVEFILE_REPLACE_EXISTING)) return {};
    const DWORD code = GetLastError();
    if (pause > kLongestPause || (code != ERROR_ACCESS_DENIED && code != ERROR_SHARING_VIOLATION)) {
      return windows_error(code);
    }
    Sleep(pause);
  }
}

}  // namespace surefoot
