// A helper process, and what joins it to the one that started it: memory that both see, and a bell for each.
//
// Neither the memory nor the bells have a name, so they go when the two processes do. The child ends with its parent.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace surefoot {

using Variables = std::map<std::string, std::string>;

// The other process, from either side.
class Peer {
 public:
  struct Handles;

  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  [[nodiscard]] std::span<std::byte> memory() const { return memory_; }
  void ring() const;
  // Returns at the other's ring, or after about `limit`. False if the other has ended.
  [[nodiscard]] bool sleep(std::chrono::microseconds limit) const;

 protected:
  Peer();
  ~Peer();

  std::unique_ptr<Handles> handles_;
  std::span<std::byte> memory_;
};

class ChildProcess : public Peer {
 public:
  // `variables` join this process's own. Fails with SF_ERROR_UNSUPPORTED if this process may not start another, and
  // otherwise with SF_ERROR_DEVICE.
  ChildProcess(const std::filesystem::path& program, const Variables& variables, size_t shared_bytes);
  ~ChildProcess() { end(); }

  [[nodiscard]] std::chrono::nanoseconds processor_time() const;

  // Kills it if it still runs, and waits for no process but this one. Gives the fault that it died of, such as
  // "SIGSEGV" or "exit status 1", and nothing if it was killed, by anyone, or if the host has reaped it.
  std::optional<std::string> end();
};

// For the child's main function. It cuts the process off from the parent's files, console and signals.
class ParentProcess : public Peer {
 public:
  explicit ParentProcess(size_t shared_bytes);
};

}  // namespace surefoot
