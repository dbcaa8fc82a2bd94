#include "base/child_process.h"

#include <array>
#include <sstream>
#include <vector>

#include "base/environment.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/windows/system.h"

namespace surefoot {

namespace {

constexpr const char* kHandlesVariable = "SUREFOOT_WORKER_HANDLES";
constexpr DWORD kKilled = 0x53460001;  // An exit code of our own.

[[noreturn]] void fail_to_start_child() {
  const DWORD code = GetLastError();
  constexpr DWORD kChildProcessBlocked = 367;
  const bool is_forbidden = code == ERROR_ACCESS_DENIED || code == ERROR_ACCESS_DISABLED_BY_POLICY ||
                            code == ERROR_NOT_ENOUGH_QUOTA || code == kChildProcessBlocked;
  fail(is_forbidden ? SF_ERROR_UNSUPPORTED : SF_ERROR_DEVICE, "cannot start a process: {}",
       describe_windows_error(code));
}

OwnedHandle made(HANDLE handle) {
  if (handle == nullptr) fail_to_start_child();
  return OwnedHandle(handle);
}

std::span<std::byte> map_shared(HANDLE section, size_t bytes) {
  void* start = MapViewOfFile(section, FILE_MAP_ALL_ACCESS, 0, 0, bytes);
  if (start == nullptr) fail_to_start_child();
  return {static_cast<std::byte*>(start), bytes};
}

// Windows wants the names in order, and tells no case from another.
std::wstring environment_block(const Variables& variables) {
  const auto is_before = [](const std::wstring& one, const std::wstring& other) {
    return CompareStringOrdinal(one.c_str(), -1, other.c_str(), -1, TRUE) == CSTR_LESS_THAN;
  };
  std::map<std::wstring, std::wstring, decltype(is_before)> all(is_before);
  for (const auto& [name, value] : variables) all.emplace(to_path(name).native(), to_path(value).native());
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> own(GetEnvironmentStringsW(),
                                                                         FreeEnvironmentStringsW);
  for (const wchar_t* at = own.get(); at != nullptr && *at != 0; at += wcslen(at) + 1) {
    const std::wstring_view line = at;
    const size_t equals = line.find(L'=', 1);  // A drive's working folder has a name such as "=C:".
    if (equals != std::wstring_view::npos) all.emplace(line.substr(0, equals), line.substr(equals + 1));
  }
  std::wstring block;
  for (const auto& [name, value] : all) block.append(name).append(L"=").append(value).push_back(L'\0');
  return block;
}

// An app that lacks one of these calls may start no process.
template <typename Function>
Function* required(Function* function) {
  if (function == nullptr) fail(SF_ERROR_UNSUPPORTED, "cannot start a process: this edition of Windows has no jobs");
  return function;
}

#define SUREFOOT_KERNEL(name) required(SUREFOOT_DESKTOP_FUNCTION("kernel32.dll", name))

// Its processes end when it is closed, and a crash ends them with no dialog.
OwnedHandle create_job() {
  OwnedHandle job = made(SUREFOOT_KERNEL(CreateJobObjectW)(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  if (!SUREFOOT_KERNEL(SetInformationJobObject)(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits)) {
    fail_to_start_child();
  }
  return job;
}

// It is in `job` from its first moment, inherits `handles` and no other, and has no console. It works in the system's
// folder, so it keeps none of the user's from being deleted, and a driver finds no DLL of theirs.
OwnedHandle create_process(const std::filesystem::path& program, const Variables& variables, HANDLE job,
                           std::span<HANDLE> handles) {
  const auto start_list = SUREFOOT_KERNEL(InitializeProcThreadAttributeList);
  const auto add_to_list = SUREFOOT_KERNEL(UpdateProcThreadAttribute);
  const auto end_list = SUREFOOT_KERNEL(DeleteProcThreadAttributeList);
  SIZE_T size = 0;
  start_list(nullptr, 2, 0, &size);
  std::vector<std::byte> list(size);
  STARTUPINFOEXW startup{{.cb = sizeof startup, .dwFlags = STARTF_FORCEOFFFEEDBACK},
                         reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list.data())};
  if (!start_list(startup.lpAttributeList, 2, 0, &size)) fail_to_start_child();
  const std::unique_ptr<_PROC_THREAD_ATTRIBUTE_LIST, decltype(end_list)> attributes(startup.lpAttributeList, end_list);

  std::wstring environment = environment_block(variables);
  std::wstring command = program.filename().native();
  constexpr DWORD kFlags = DETACHED_PROCESS | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
  PROCESS_INFORMATION process{};
  if (!add_to_list(attributes.get(), 0, PROC_THREAD_ATTRIBUTE_JOB_LIST, static_cast<void*>(&job), sizeof job, nullptr,
                   nullptr) ||
      !add_to_list(attributes.get(), 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, static_cast<void*>(handles.data()),
                   handles.size_bytes(), nullptr, nullptr) ||
      !CreateProcessW(system_path(program).c_str(), command.data(), nullptr, nullptr, TRUE, kFlags, environment.data(),
                      system_folder().c_str(), &startup.StartupInfo, &process)) {
    fail_to_start_child();
  }
  CloseHandle(process.hThread);
  return OwnedHandle(process.hProcess);
}

#undef SUREFOOT_KERNEL

std::string fault_named(DWORD code) {
  static const std::map<DWORD, const char*> names = {{0xC0000005, "access violation"},
                                                     {0xC000001D, "illegal instruction"},
                                                     {0xC0000094, "division by zero"},
                                                     {0xC00000FD, "stack overflow"},
                                                     {0xC0000135, "a DLL is missing"},
                                                     {0xC0000374, "heap corruption"},
                                                     {0xC0000409, "abort"}};
  if (names.contains(code)) return formatted("{}, {:#x}", names.at(code), code);
  return code < 256 ? formatted("exit status {}", code) : formatted("exit status {:#x}", code);
}

// Windows' own way out would write a report first, or start a debugger, while the app waits.
LONG WINAPI end_at_fault(EXCEPTION_POINTERS* fault) {
  TerminateProcess(GetCurrentProcess(), fault->ExceptionRecord->ExceptionCode);
  return EXCEPTION_EXECUTE_HANDLER;
}

}  // namespace

struct Peer::Handles {
  OwnedHandle own_bell;
  OwnedHandle other_bell;
  OwnedHandle child;
  OwnedHandle job;  // Closing it, as the end of this process does, ends the child.
};

Peer::Peer() : handles_(std::make_unique<Handles>()) {}

Peer::~Peer() {
  if (!memory_.empty()) UnmapViewOfFile(memory_.data());
}

void Peer::ring() const { SetEvent(handles_->other_bell.get()); }

bool Peer::sleep(std::chrono::microseconds limit) const {
  const std::array<HANDLE, 2> awaited = {handles_->own_bell.get(), handles_->child.get()};
  return WaitForMultipleObjects(handles_->child ? 2 : 1, awaited.data(), FALSE,
                                static_cast<DWORD>(limit.count() / 1000)) != WAIT_OBJECT_0 + 1;
}

ChildProcess::ChildProcess(const std::filesystem::path& program, const Variables& variables, size_t shared_bytes) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  const OwnedHandle section = made(CreateFileMappingW(INVALID_HANDLE_VALUE, &inherited, PAGE_READWRITE, 0,
                                                      static_cast<DWORD>(shared_bytes), nullptr));
  memory_ = map_shared(section.get(), shared_bytes);
  handles_->own_bell = made(CreateEventW(&inherited, FALSE, FALSE, nullptr));
  handles_->other_bell = made(CreateEventW(&inherited, FALSE, FALSE, nullptr));
  handles_->job = create_job();

  std::array<HANDLE, 3> shared = {section.get(), handles_->other_bell.get(), handles_->own_bell.get()};
  Variables all = variables;
  for (HANDLE handle : shared) all[kHandlesVariable] += formatted("{} ", reinterpret_cast<uintptr_t>(handle));
  handles_->child = create_process(program, all, handles_->job.get(), shared);
  // Or the app's own children would get them.
  for (HANDLE handle : shared) SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0);
}

std::chrono::nanoseconds ChildProcess::processor_time() const {
  std::array<FILETIME, 4> times{};
  GetProcessTimes(handles_->child.get(), &times[0], &times[1], &times[2], &times[3]);
  const auto ticks = [](FILETIME time) { return (int64_t{time.dwHighDateTime} << 32) | time.dwLowDateTime; };
  return std::chrono::nanoseconds(100 * (ticks(times[2]) + ticks(times[3])));
}

std::optional<std::string> ChildProcess::end() {
  const OwnedHandle child = std::move(handles_->child);
  if (!child) return std::nullopt;
  TerminateProcess(child.get(), kKilled);
  DWORD code = kKilled;
  if (WaitForSingleObject(child.get(), 2000) == WAIT_OBJECT_0) GetExitCodeProcess(child.get(), &code);
  if (code == kKilled || code == 1) return std::nullopt;  // Task Manager gives 1.
  return fault_named(code);
}

ParentProcess::ParentProcess(size_t shared_bytes) {
  std::istringstream numbers(environment_variable(kHandlesVariable));
  std::array<uintptr_t, 3> shared{};
  if (!(numbers >> shared[0] >> shared[1] >> shared[2])) {
    fail(SF_ERROR_ARGUMENT, "this program is for the Surefoot library to start");
  }
  const OwnedHandle section(reinterpret_cast<HANDLE>(shared[0]));
  memory_ = map_shared(section.get(), shared_bytes);
  handles_->own_bell.reset(reinterpret_cast<HANDLE>(shared[1]));
  handles_->other_bell.reset(reinterpret_cast<HANDLE>(shared[2]));
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  SetUnhandledExceptionFilter(end_at_fault);
}

}  // namespace surefoot
