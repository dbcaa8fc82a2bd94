#include "base/child_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/path.h"

namespace surefoot {
namespace {

// Where the child finds them.
constexpr int kBellDescriptor = 3;
constexpr int kMemoryDescriptor = 4;

[[noreturn]] void fail_to_start(int error) {
  const bool is_forbidden = error == EPERM || error == EACCES || error == ENOSYS;
  fail(is_forbidden ? SF_ERROR_UNSUPPORTED : SF_ERROR_DEVICE, "cannot start a process: {}",
       std::generic_category().message(error));
}

}  // namespace

// Numbered above those that the child is given, so that handing one over never closes another.
struct Descriptor {
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }

  void take(int opened) {
    if (opened < 0) return;
    number = fcntl(opened, F_DUPFD_CLOEXEC, kMemoryDescriptor + 1);
    close(opened);
  }

  int number = -1;
};

namespace {

std::span<std::byte> map_shared(int descriptor, size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) fail_to_start(errno);
  return {static_cast<std::byte*>(start), bytes};
}

std::vector<std::string> environment_with(const Variables& variables) {
  std::vector<std::string> lines;
  for (char** line = environ; line != nullptr && *line != nullptr; ++line) {
    if (!variables.contains({*line, std::strcspn(*line, "=")})) lines.emplace_back(*line);
  }
  for (const auto& [name, value] : variables) lines.push_back(formatted("{}={}", name, value));
  return lines;
}

// NuGet packages and zip files drop a program's execute bits, and its folder may be read-only. The dynamic loader runs
// it without them. This is the loader's path for such a program, and otherwise empty.
std::string loader_for(const std::filesystem::path& program) {
  constexpr mode_t kExecuteBits = S_IXUSR | S_IXGRP | S_IXOTH;
  struct stat file{};
  if (stat(program.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return "";
  if ((file.st_mode & kExecuteBits) == kExecuteBits || access(program.c_str(), X_OK) == 0) return "";
  Dl_info loader{};
  if (dladdr(reinterpret_cast<void*>(getauxval(AT_BASE)), &loader) == 0) {  // NOLINT(performance-no-int-to-ptr)
    fail(SF_ERROR_DEVICE, "{} is not executable; install it with the mode 755", to_utf8(program.filename()));
  }
  return loader.dli_fname;
}

// In a process group of its own, where a terminal's Ctrl-C does not reach it.
pid_t spawn(const std::filesystem::path& program, const Variables& variables, int bell, int memory) {
  std::vector<std::string> lines = environment_with(variables);
  std::vector<char*> environment(lines.size() + 1);
  for (size_t i = 0; i < lines.size(); ++i) environment[i] = lines[i].data();
  std::string name = program.string();
  std::string loader = loader_for(program);
  std::vector<char*> arguments = {name.data(), nullptr};
  if (!loader.empty()) arguments.insert(arguments.begin(), loader.data());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, bell, kBellDescriptor);
  posix_spawn_file_actions_adddup2(&actions, memory, kMemoryDescriptor);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_to_start(error);
  return child;
}

// A fork of the parent may keep the bell's socket open, so the parent's id is watched too.
[[noreturn]] void end_with_parent(pid_t parent) {
  pollfd hangup{kBellDescriptor, 0};
  while (poll(&hangup, 1, 500) <= 0 && getppid() == parent) {
  }
  _exit(0);
}

}  // namespace

struct Peer::Handles {
  Descriptor bell;
  pid_t child = 0;
  pid_t parent = getpid();
};

Peer::Peer() : handles_(std::make_unique<Handles>()) {}

Peer::~Peer() {
  if (!memory_.empty()) munmap(memory_.data(), memory_.size());
}

void Peer::ring() const { send(handles_->bell.number, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT); }

bool Peer::sleep(std::chrono::microseconds limit) const {
  pollfd bell{handles_->bell.number, POLLIN};
  const timespec time{limit.count() / 1000000, limit.count() % 1000000 * 1000};
  if (ppoll(&bell, 1, &time, nullptr) <= 0) return true;
  std::array<char, 64> rings;
  const ssize_t count = recv(bell.fd, rings.data(), rings.size(), MSG_DONTWAIT);
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

ChildProcess::ChildProcess(const std::filesystem::path& program, const Variables& variables, size_t shared_bytes) {
  Descriptor memory;
  memory.take(memfd_create("surefoot", MFD_CLOEXEC));
  if (memory.number < 0 || ftruncate(memory.number, static_cast<off_t>(shared_bytes)) != 0) fail_to_start(errno);
  memory_ = map_shared(memory.number, shared_bytes);

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start(errno);
  Descriptor far_end;
  handles_->bell.take(ends[0]);
  far_end.take(ends[1]);
  if (handles_->bell.number < 0 || far_end.number < 0) fail_to_start(errno);
  handles_->child = spawn(program, variables, far_end.number, memory.number);
}

std::chrono::nanoseconds ChildProcess::processor_time() const {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(handles_->child, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::optional<std::string> ChildProcess::end() {
  const pid_t child = std::exchange(handles_->child, 0);
  if (child == 0 || handles_->parent != getpid()) return std::nullopt;
  // It is signalled only while it is known to be a child: the host may have reaped it, and its id may be another's.
  // The wait has a limit, since a process that is stuck in the kernel's driver does not die.
  int status = 0;
  pid_t ended = waitpid(child, &status, WNOHANG);
  if (ended == 0) kill(child, SIGKILL);
  for (int tries = 0; ended == 0 && tries < 2000; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    ended = waitpid(child, &status, WNOHANG);
  }
  if (ended <= 0) return std::nullopt;
  if (WIFEXITED(status)) return formatted("exit status {}", WEXITSTATUS(status));
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS}) {
    if (WTERMSIG(status) == fault) return formatted("SIG{}", sigabbrev_np(fault));
  }
  return std::nullopt;
}

ParentProcess::ParentProcess(size_t shared_bytes) {
  ucred parent{};
  socklen_t size = sizeof parent;
  if (getsockopt(kBellDescriptor, SOL_SOCKET, SO_PEERCRED, &parent, &size) != 0) {
    fail(SF_ERROR_ARGUMENT, "this program is for the Surefoot library to start");
  }
  handles_->bell.number = kBellDescriptor;
  fcntl(kBellDescriptor, F_SETFD, FD_CLOEXEC);
  memory_ = map_shared(kMemoryDescriptor, shared_bytes);
  closefrom(kMemoryDescriptor);

  // What a driver prints goes to standard error, and so never among the host's results.
  Descriptor nothing;
  nothing.take(open("/dev/null", O_RDWR));
  dup2(nothing.number, STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::signal(SIGTTOU, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  // A stopped worker must run to see that its parent has gone. This also comes when only the starting thread ends, so
  // it cannot be SIGKILL.
  prctl(PR_SET_PDEATHSIG, SIGCONT);
  std::thread(end_with_parent, getppid()).detach();
}

}  // namespace surefoot
