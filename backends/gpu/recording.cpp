#include "gpu/recording.h"

#include <algorithm>
#include <string>

#include "gpu/step_tables.h"

namespace surefoot::gpu {
namespace {

// Some of a dispatch's groups along x.
struct Cut {
  const Dispatch* dispatch;
  uint32_t first_group;
  uint32_t groups;

  [[nodiscard]] uint64_t share_of(uint64_t whole) const {
    return groups == dispatch->grid[0] ? whole : whole / dispatch->grid[0] * groups;
  }

  [[nodiscard]] Work added_to(Work work) const {
    return {work.multiplies + share_of(dispatch->work.multiplies), work.bytes + share_of(dispatch->work.bytes)};
  }
};

std::vector<std::vector<Cut>> cut_into_submissions(const Plan& plan, Work most, uint32_t most_groups) {
  std::vector<std::vector<Cut>> submissions(1);
  Work work;
  for (const Dispatch& dispatch : plan.dispatches) {
    const uint32_t groups = dispatch.grid[0];
    const uint64_t parts =
        std::max({divided_up(dispatch.work.multiplies, most.multiplies), divided_up(dispatch.work.bytes, most.bytes),
                  divided_up(groups, most_groups), uint64_t{1}});
    const auto each = static_cast<uint32_t>(divided_up(groups, parts));
    for (uint32_t first = 0; first < groups; first += each) {
      const Cut cut{&dispatch, first, std::min(each, groups - first)};
      work = cut.added_to(work);
      if ((work.multiplies > most.multiplies || work.bytes > most.bytes) && !submissions.back().empty()) {
        submissions.emplace_back();
        work = cut.added_to({});
      }
      submissions.back().push_back(cut);
    }
  }
  return submissions;
}

// What the commands since the last barrier have read and written.
class Hazards {
 public:
  explicit Hazards(Commands& commands) : commands_(commands) {}

  // Puts a barrier before a command that must wait for one of those.
  void before(std::span<const Range> reads, Range result) {
    const auto is_written = [&](Range range) { return touches(written_, range); };
    if (std::ranges::any_of(reads, is_written) || is_written(result) || touches(read_, result)) barrier();
    read_.insert(read_.end(), reads.begin(), reads.end());
    written_.push_back(result);
  }

  void barrier() {
    commands_.barrier();
    read_.clear();
    written_.clear();
  }

 private:
  static bool touches(std::span<const Range> ranges, Range range) {
    return std::ranges::any_of(ranges, [&](Range other) {
      return other.buffer == range.buffer && other.offset < range.offset + range.bytes &&
             range.offset < other.offset + other.bytes;
    });
  }

  Commands& commands_;
  std::vector<Range> read_;
  std::vector<Range> written_;
};

sfp_timing label_for(const Dispatch& dispatch) {
  std::string name(dispatch.kernel.name);
  if ((dispatch.kernel.features & SFP_FEATURE_COOPERATIVE_MATRIX) != 0) name += ".cooperative_matrix";
  if ((dispatch.kernel.features & SFP_FEATURE_INTEGER_DOT) != 0) name += ".integer_dot";
  if ((dispatch.kernel.features & SFP_FEATURE_FP16) != 0) name += ".fp16";
  if ((dispatch.kernel.features & SFP_FEATURE_SUBGROUPS) != 0) name += ".subgroups";
  sfp_timing timing{.ops = {SFP_NONE, SFP_NONE, SFP_NONE, SFP_NONE}};
  name.copy(timing.kernel, sizeof timing.kernel - 1);
  std::copy_n(dispatch.ops.begin(), std::min(dispatch.ops.size(), std::size(timing.ops)), timing.ops);
  return timing;
}

struct Recorder {
  const Plan& plan;
  const Workspace& workspace;
  Context& context;
  const Recording::Options& options;
  Recording::Submission& submission;
  Commands& commands = *submission.commands;
  Hazards hazards{commands};

  [[nodiscard]] Range resolved(const Operand& operand) const {
    if (operand.range.bytes == 0) return workspace.tables.whole().part(0, kQuadBytes);
    return plan.range_of(operand, workspace.arena.whole());
  }

  void copy(Range from, Range to) {
    const uint64_t bytes = std::min(from.bytes, to.bytes);
    hazards.before({{from.part(0, bytes)}}, to.part(0, bytes));
    commands.copy(from.part(0, bytes), to.part(0, bytes));
  }

  void copy_in() {
    copy(workspace.upload.whole(), workspace.header.whole());
    copy(workspace.upload.whole().part(kHeaderBytes, options.table_bytes), workspace.tables.whole());
    for (const auto& [from, to] : plan.inputs) copy(from, resolved(to));
    hazards.barrier();
  }

  void dispatch(const Cut& cut) {
    const Dispatch& whole = *cut.dispatch;
    std::vector<Range> bindings;
    bindings.reserve(whole.reads.size() + 1);
    for (const Operand& read : whole.reads) bindings.push_back(resolved(read));
    hazards.before(bindings, resolved(whole.result));
    bindings.push_back(resolved(whole.result));
    std::vector<uint32_t> parameters = whole.parameters;
    parameters.insert(parameters.begin(), cut.first_group);
    commands.dispatch(context.pipeline(whole.kernel, bindings.size()), workspace.header.whole(), bindings, parameters,
                      {cut.groups, whole.grid[1], whole.grid[2]});

    ++submission.dispatches;
    submission.work = cut.added_to(submission.work);
    submission.weight_bytes += cut.share_of(whole.weight_bytes);
    if (!options.timed) return;
    commands.timestamp();
    hazards.barrier();
    submission.kernels.push_back(label_for(whole));
  }

  void copy_out() {
    for (const auto& [from, to] : plan.results) copy(resolved(from), to);
  }
};

}  // namespace

Recording::Recording(const Plan& plan, const Workspace& workspace, Context& context, const Options& options) {
  const auto all_cuts = cut_into_submissions(plan, options.most, context.limits().groups_along_x);
  for (const std::vector<Cut>& cuts : all_cuts) {
    Submission submission{context.driver().create_commands(options.timed ? cuts.size() + 1 : 0)};
    Recorder recorder{plan, workspace, context, options, submission};
    if (&cuts == &all_cuts.front()) recorder.copy_in();
    if (options.timed) submission.commands->timestamp();
    for (const Cut& cut : cuts) recorder.dispatch(cut);
    if (&cuts == &all_cuts.back()) recorder.copy_out();
    submission.commands->end();
    submissions_.push_back(std::move(submission));
  }
  ++context.counters.recordings;
}

// Submissions are put end to end, since a device's clock may stop or start again between them.
std::vector<sfp_timing> Recording::timings() const {
  std::vector<sfp_timing> timings;
  uint64_t now = 0;
  for (const Submission& submission : submissions_) {
    const std::vector<uint64_t> times = submission.commands->timestamps();
    for (size_t i = 0; i < submission.kernels.size(); ++i) {
      sfp_timing& timing = timings.emplace_back(submission.kernels[i]);
      timing.start_ns = now;
      timing.duration_ns = times.empty() || times[i + 1] < times[i] ? 0 : times[i + 1] - times[i];
      now += timing.duration_ns;
    }
  }
  return timings;
}

}  // namespace surefoot::gpu
