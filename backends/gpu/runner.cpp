#include "gpu/runner.h"

#include <algorithm>
#include <utility>

#include "gpu/ops/lowering.h"

namespace surefoot::gpu {
namespace {

// Several times what one model's conversation goes through.
constexpr size_t kMostRecordings = 64;

}  // namespace

Plan Runner::plan_with_memory(const Program& program, const Bucket& bucket) {
  const uint64_t table_bytes = TableLayout(program, bucket).bytes();
  const uint64_t with_room = std::bit_ceil(std::max<uint64_t>(table_bytes, 4096));
  context_.reserve(workspace_.header, kHeaderBytes, Memory::kHeader);
  context_.reserve(workspace_.tables, with_room, Memory::kDevice);
  context_.reserve(workspace_.upload, kHeaderBytes + with_room, Memory::kUpload);
  Plan plan = lower(program, bucket, context_, workspace_.tables.whole().part(0, table_bytes));
  context_.reserve(workspace_.arena, plan.arena_bytes, Memory::kDevice);
  return plan;
}

void Runner::prepare(const Program& program) {
  withheld_.reset();
  const Bucket smallest{std::min(1U, program.max_rows), std::min(1U, program.max_outputs), 1, 2, 2, program.max_frames};
  for (const Bucket& bucket : {program.largest_bucket(), smallest}) {
    for (const Dispatch& dispatch : plan_with_memory(program, bucket).dispatches) {
      context_.pipeline(dispatch.kernel, dispatch.reads.size() + 1);
    }
  }
  context_.driver().save_pipelines();
}

void Runner::forget(const Program& program) {
  latest_ = nullptr;
  withheld_.reset();
  std::erase_if(entries_, [&](const auto& entry) { return entry.first.program == &program; });
}

const Runner::Entry& Runner::entry_for(const Key& key) {
  const auto pace_for = [most = pace_.most()](Work work) {
    return Work{work.multiplies > 0 ? most.multiplies : 0, work.bytes > 0 ? most.bytes : 0};
  };
  if (const auto found = entries_.find(key); found != entries_.end() && layout_ == context_.layout()) {
    if (found->second.most == pace_for(found->second.most)) return found->second;
    entries_.erase(found);
  }
  const Plan plan = plan_with_memory(*key.program, key.bucket);
  if (std::exchange(layout_, context_.layout()) != context_.layout() || entries_.size() == kMostRecordings)
    entries_.clear();

  const TableLayout layout(*key.program, key.bucket);
  Work total;
  for (const Dispatch& each : plan.dispatches)
    total = {total.multiplies + each.work.multiplies, total.bytes + each.work.bytes};
  Recording recording(plan, workspace_, context_, {layout.bytes(), pace_.most(), key.timed});
  Entry entry{layout, std::move(recording), pace_for(total)};
  if (const auto& withheld = plan.withheld) {
    entry.withheld = {plan.range_of(withheld->first, workspace_.arena.whole()).part(0, withheld->second.bytes),
                      withheld->second};
  }
  return entries_.emplace(key, std::move(entry)).first->second;
}

void Runner::start(const Program& program, const sfp_step& step) {
  latest_ = nullptr;
  withheld_.reset();
  latest_key_ = {&program, program.bucket_for(step), step.timed != 0};
  const Entry& entry = entry_for(latest_key_);
  std::byte* const upload = workspace_.upload.whole().data();
  write_header(step, upload);
  write_tables(step, program, entry.layout, upload + kHeaderBytes);
  latest_ = &entry.recording;
  withheld_ = entry.withheld;
  waiting_ = latest_->submissions();
  submit_next();
}

void Runner::submit_next() {
  const auto submissions = std::exchange(waiting_, {});  // None are, if this one fails.
  submitted_ = Clock::now();
  context_.submit(*submissions.front().commands);
  context_.counters.dispatches += submissions.front().dispatches;
  context_.counters.weight_bytes_read += submissions.front().weight_bytes;
  waiting_ = submissions;
}

bool Runner::wait(std::chrono::milliseconds limit) {
  const Clock::time_point deadline = Clock::now() + limit;
  while (!waiting_.empty()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (!context_.driver().wait(std::max(left, std::chrono::milliseconds(0)))) return false;
    pace_.observe(waiting_.front().work, Clock::now() - submitted_);
    waiting_ = waiting_.subspan(1);
    if (!waiting_.empty()) submit_next();
  }
  return true;
}

std::vector<sfp_timing> Runner::timings() const {
  return latest_ != nullptr ? latest_->timings() : std::vector<sfp_timing>();
}

std::vector<sfp_pick> Runner::picks() const {
  if (latest_ == nullptr || latest_key_.bucket.best == 0) return {};
  return latest_key_.program->picks_of(latest_key_.bucket.outputs);
}

void Runner::fetch_withheld(Range wanted, Transfers& transfers) {
  if (!withheld_ || withheld_->second.data() != wanted.data()) return;
  transfers.copy({&*withheld_, 1});
  withheld_.reset();
}

}  // namespace surefoot::gpu
