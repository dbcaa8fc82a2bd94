#include "hub/files.h"

#include "hub/windows/system.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

// The form of a path that may be longer than 260 characters, whatever the registry says.
std::wstring extended(const fs::path& path) {
  std::wstring full = absolute_path(path).native();
  if (full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

void check_call(bool succeeded, const char* action, const fs::path& path) {
  if (succeeded) return;
  const DWORD code = GetLastError();
  const bool is_full = code == ERROR_DISK_FULL || code == ERROR_HANDLE_DISK_FULL || code == ERROR_FILE_TOO_LARGE;
  throw Error("cannot {} {}: {}{}", action, to_utf8(path), describe_error(code), is_full ? kAdviceOnFullDisk : "");
}

// A virus scanner, the search index or another pull may have a file open for a moment, or be deleting it.
bool patiently(const std::function<bool()>& call) {
  constexpr DWORD kLastPause = 2048;  // In milliseconds.
  for (DWORD pause = 1; !call(); pause *= 2) {
    const DWORD code = GetLastError();
    if ((code != ERROR_SHARING_VIOLATION && code != ERROR_ACCESS_DENIED) || pause > kLastPause) return false;
    Sleep(pause);
  }
  return true;
}

Handle open_file(const std::wstring& name, DWORD access, DWORD sharing, DWORD disposition) {
  HANDLE file = CreateFileW(name.c_str(), access, sharing, nullptr, disposition, FILE_ATTRIBUTE_NORMAL, nullptr);
  return {file == INVALID_HANDLE_VALUE ? nullptr : file, [](void* opened) { CloseHandle(opened); }};
}

// While it is open, nobody can delete it.
Handle open_to_write(const fs::path& path, const char* action) {
  const std::wstring name = extended(path);
  Handle file{nullptr, nullptr};
  const auto open = [&] {
    file = open_file(name, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, OPEN_ALWAYS);
    return file != nullptr;
  };
  check_call(patiently(open), action, path);
  return file;
}

DWORD create_folders(const std::wstring& name) {
  const auto create = [&]() -> DWORD { return CreateDirectoryW(name.c_str(), nullptr) ? NO_ERROR : GetLastError(); };
  DWORD code = create();
  if (const size_t slash = name.rfind(L'\\'); code == ERROR_PATH_NOT_FOUND && slash != std::wstring::npos) {
    if (create_folders(name.substr(0, slash)) == NO_ERROR) code = create();
  }
  const DWORD attributes = GetFileAttributesW(name.c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? NO_ERROR : code;
}

}  // namespace

fs::path absolute_path(const fs::path& path) {
  std::wstring full(GetFullPathNameW(path.c_str(), 0, nullptr, nullptr), L'\0');
  full.resize(GetFullPathNameW(path.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
  check_call(!full.empty(), "use the path", path);
  return full;
}

std::optional<uint64_t> size_of(const fs::path& path) {
  const Handle file = open_file(extended(path), FILE_READ_ATTRIBUTES,
                                FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, OPEN_EXISTING);
  LARGE_INTEGER size{};
  if (!file || !GetFileSizeEx(file.get(), &size)) return std::nullopt;
  return size.QuadPart;
}

std::ifstream open_to_read(const fs::path& path) { return std::ifstream(fs::path(extended(path)), std::ios::binary); }

std::vector<FolderEntry> entries_of(const fs::path& folder) {
  std::vector<FolderEntry> entries;
  WIN32_FIND_DATAW found{};
  HANDLE first = FindFirstFileW((extended(folder) + LR"(\*)").c_str(), &found);
  if (first == INVALID_HANDLE_VALUE) return entries;
  const Handle search(first, [](void* opened) { FindClose(opened); });
  do {
    const std::wstring_view name = found.cFileName;
    if (name == L"." || name == L"..") continue;
    const bool is_link =
        (found.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && IsReparseTagNameSurrogate(found.dwReserved0);
    const FILETIME& time = found.ftLastWriteTime;
    entries.push_back({fs::path(name), (found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 && !is_link,
                       (int64_t{time.dwHighDateTime} << 32) | time.dwLowDateTime});
  } while (FindNextFileW(search.get(), &found));
  return entries;
}

uint64_t free_bytes(const fs::path& folder) {
  const std::wstring name = extended(folder) + L'\\';  // A network share needs the backslash.
  ULARGE_INTEGER available{};
  check_call(GetDiskFreeSpaceExW(name.c_str(), &available, nullptr, nullptr), "find the free space of", folder);
  return available.QuadPart;
}

void make_folder(const fs::path& path) {
  if (const DWORD code = create_folders(extended(path)); code != NO_ERROR) {
    throw Error("cannot create {}: {}{}", to_utf8(path), describe_error(code), kAdviceOnFolder);
  }
}

void remove_file(const fs::path& path) {
  const std::wstring name = extended(path);
  const auto remove = [&] { return DeleteFileW(name.c_str()) || GetLastError() == ERROR_FILE_NOT_FOUND; };
  check_call(patiently(remove), "remove", path);
}

void move_file(const fs::path& from, const fs::path& to) {
  const std::wstring old_name = extended(from);
  const std::wstring new_name = extended(to);
  const auto move = [&] { return MoveFileExW(old_name.c_str(), new_name.c_str(), MOVEFILE_REPLACE_EXISTING) != 0; };
  check_call(patiently(move), "write", to);
}

// Only an administrator may, or any user in Developer Mode.
void try_symbolic_link(const fs::path& relative_target, const fs::path& link) {
  CreateSymbolicLinkW(extended(link).c_str(), relative_target.c_str(), SYMBOLIC_LINK_FLAG_ALLOW_UNPRIVILEGED_CREATE);
}

void try_hard_link(const fs::path& target, const fs::path& link) {
  CreateHardLinkW(extended(link).c_str(), extended(target).c_str(), nullptr);
}

// Python's filelock, which huggingface_hub uses, locks the first byte too.
FileLock::FileLock(const fs::path& path, const std::function<void()>& on_wait) : file_(open_to_write(path, "lock")) {
  const auto lock = [&](DWORD flags) {
    OVERLAPPED start{};
    return LockFileEx(file_.get(), LOCKFILE_EXCLUSIVE_LOCK | flags, 0, 1, 0, &start) != 0;
  };
  if (!lock(LOCKFILE_FAIL_IMMEDIATELY)) {
    check_call(GetLastError() == ERROR_LOCK_VIOLATION, "lock", path);
    on_wait();
    check_call(lock(0), "lock", path);
  }
  // Windows may take its time over a lock that is only closed.
  file_.get_deleter() = [](void* file) {
    UnlockFile(file, 0, 0, 1, 0);
    CloseHandle(file);
  };
}

PendingFile::PendingFile(fs::path path) : path_(std::move(path)), file_(open_to_write(path_, "write")) {
  check_call(SetFilePointerEx(file_.get(), {}, nullptr, FILE_END), "write", path_);
}

void PendingFile::append(std::string_view bytes) {
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    const auto wanted = static_cast<DWORD>(std::min(bytes.size(), size_t{1} << 20));
    check_call(WriteFile(file_.get(), bytes.data(), wanted, &written, nullptr), "write", path_);
  }
}

void PendingFile::clear() {
  check_call(SetFilePointerEx(file_.get(), {}, nullptr, FILE_BEGIN) && SetEndOfFile(file_.get()), "write", path_);
}

void PendingFile::flush() { check_call(FlushFileBuffers(file_.get()), "write", path_); }

}  // namespace surefoot::hub
