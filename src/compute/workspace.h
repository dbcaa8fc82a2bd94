// A device as the compute API uses it: buffers, and the programs that were last run over them.
#pragma once

#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "devices/device.h"

namespace surefoot::compute {

class Workspace {
 public:
  Workspace(std::string id, std::unique_ptr<Device> device) : id_(std::move(id)), device_(std::move(device)) {}

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] bool is_cpu() const { return id_.starts_with("cpu"); }
  [[nodiscard]] Device& device() const { return *device_; }

  // Frees the programs that use the buffer too. What the device will not let go of waits until it closes.
  void release(sfp_id buffer) noexcept;

  // `buffers` has, for each op, the one that holds its result, or SFP_NONE. The program is good until the next call of
  // this or of `release`.
  sfp_id program_for(const Graph& graph, std::span<const sfp_id> buffers);
  // Returns once it has ended.
  void run(sfp_id program);

 private:
  struct Program {
    std::vector<std::byte> ops;
    std::vector<sfp_id> buffers;
    bool has_own_memory = false;
    sfp_id id = SFP_NONE;
  };

  template <typename Predicate>
  void forget_programs(Predicate is_unwanted) noexcept;

  std::string id_;
  std::unique_ptr<Device> device_;
  std::list<Program> programs_;  // The latest to run is first.
};

}  // namespace surefoot::compute
