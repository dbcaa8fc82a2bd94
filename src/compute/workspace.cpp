#include "compute/workspace.h"

#include <algorithm>

#include "base/guard.h"

namespace surefoot::compute {
namespace {

constexpr size_t kKeptPrograms = 256;
// Of those whose intermediate results take as much memory as a tensor, which the app can neither see nor free.
constexpr size_t kKeptProgramsWithMemory = 8;

template <typename Action>
void ignoring_failure(const Action& action) noexcept {
  guarded(action, [](const char*) {});
}

}  // namespace

template <typename Predicate>
void Workspace::forget_programs(Predicate is_unwanted) noexcept {
  for (auto program = programs_.begin(); program != programs_.end();) {
    if (!is_unwanted(*program)) {
      ++program;
      continue;
    }
    ignoring_failure([&] { device_->free_program(program->id); });
    program = programs_.erase(program);
  }
}

void Workspace::release(sfp_id buffer) noexcept {
  if (buffer == SFP_NONE) return;
  forget_programs([&](const Program& program) { return std::ranges::count(program.buffers, buffer) > 0; });
  ignoring_failure([&] { device_->free_tensor(buffer); });
}

void Workspace::run(sfp_id program) {
  device_->run(program, Batch{});
  while (!device_->wait(std::chrono::seconds(1))) {
  }
}

sfp_id Workspace::program_for(const Graph& graph, std::span<const sfp_id> buffers) {
  const std::span<const std::byte> ops = std::as_bytes(graph.ops());
  const auto found = std::ranges::find_if(programs_, [&](const Program& program) {
    return std::ranges::equal(program.buffers, buffers) && std::ranges::equal(program.ops, ops);
  });
  if (found != programs_.end()) {
    programs_.splice(programs_.begin(), programs_, found);
    return found->id;
  }

  std::list<Program> added = {
      {{ops.begin(), ops.end()}, {buffers.begin(), buffers.end()}, std::ranges::count(buffers, SFP_NONE) > 0}};
  size_t kept = 1;
  size_t kept_with_memory = added.front().has_own_memory ? 1 : 0;
  forget_programs([&](const Program& program) {
    return ++kept > kKeptPrograms || (program.has_own_memory && ++kept_with_memory > kKeptProgramsWithMemory);
  });
  added.front().id = device_->compile(graph.view(), {.cache = SFP_NONE, .tensors = buffers.data()});
  programs_.splice(programs_.begin(), added);
  return programs_.front().id;
}

}  // namespace surefoot::compute
