#include "runtime/profile.h"

#include "runtime/plan.h"

namespace surefoot {
namespace {

uint64_t nanoseconds_in(Profile::Clock::duration duration) {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(duration).count();
}

}  // namespace

Profile::Phase Profile::phase_of(const Batch& batch) {
  const size_t rows = batch.tokens.size();
  const bool checks_drafts = rows > 1 && rows <= kMaxDecodeRows && batch.outputs.size() == rows;
  return batch.frames.encoded == 0 && (rows == batch.spans.size() || checks_drafts) ? kDecode : kPrefill;
}

void Profile::add_kernels(const Batch& batch, const std::string& device, const Graph& graph,
                          std::span<const sfp_timing> timings, Clock::time_point start) {
  for (const sfp_timing& timing : timings) {
    Label named{phase_of(batch), device, "", timing.kernel};
    Label grouped = named;
    for (const sfp_id op : timing.ops) {
      if (op == SFP_NONE) continue;
      const std::string_view name = graph.op({op}).name;
      named.ops.append(named.ops.empty() ? "" : "+").append(named.ops.empty() ? name : role_of(name));
      grouped.ops.append(grouped.ops.empty() ? "" : "+").append(role_of(name));
    }
    Total& total = totals_[grouped];
    ++total.calls;
    total.nanoseconds += timing.duration_ns;
    add_slice(named, nanoseconds_in(start - origin_) + timing.start_ns, timing.duration_ns);
  }
}

void Profile::add_step(const Batch& batch, Clock::time_point start, Clock::time_point end) {
  Steps& steps = steps_.at(phase_of(batch));
  ++steps.total.calls;
  steps.total.nanoseconds += nanoseconds_in(end - start);
  steps.tokens += batch.tokens.size() + batch.rows(SFP_ROW_PER_FRAME);
  add_slice({.phase = phase_of(batch)}, nanoseconds_in(start - origin_), nanoseconds_in(end - start));
}

void Profile::add_slice(const Label& label, uint64_t start_ns, uint64_t duration_ns) {
  if (slices_.size() == kMaxSlices) {
    ++dropped_;
    return;
  }
  auto found = label_numbers_.find(label);
  if (found == label_numbers_.end()) {
    labels_.push_back(label);
    found = label_numbers_.emplace(label, static_cast<uint32_t>(labels_.size() - 1)).first;
  }
  slices_.push_back({found->second, start_ns, duration_ns});
}

}  // namespace surefoot
