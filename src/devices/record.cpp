#include "devices/record.h"

#include "devices/settings.h"

namespace surefoot {

GpuRecord::GpuRecord(const Verdict& gpu, const std::filesystem::path& cache)
    : id_(gpu.id), verdicts_(cache), key_(Verdicts::key_for("record " + gpu.identity)), memo_(verdicts_.recall(key_)) {}

void GpuRecord::note_setback(const Setback& setback) {
  memo_.setback = setback;
  memo_.kernels_passed = false;
  verdicts_.remember(key_, memo_);
}

void GpuRecord::note_pass(const Memo& memo) {
  if (memo_.kernels_passed && memo_.features_off == memo.features_off) return;
  memo_.kernels_passed = true;
  memo_.features_off = memo.features_off;
  memo_.features_fault = memo.features_fault;
  verdicts_.remember(key_, memo_);
}

bool GpuRecord::tell(const Events& events) const {
  constexpr int64_t kLately = int64_t{14} * 24 * 3600;
  const std::optional<Setback>& setback = memo_.setback;
  if (setback && !memo_.kernels_passed && !setback->is_due()) {
    events.emit({EventKind::kRejected, setback->code, setback->recalled().what(), id_});
    return false;
  }
  if (setback && time_now() - setback->time < kLately) {
    events.emit({EventKind::kNote, "failed_before", "in an earlier run, " + setback->reason, id_});
  }
  if (memo_.features_off != 0) events.emit(dropped_variants(memo_, id_));
  return true;
}

Event dropped_variants(const Memo& memo, const std::string& gpu) {
  std::string names;
  for (const std::string_view name : feature_names(memo.features_off)) names += formatted("{}, ", name);
  return {EventKind::kNote, "variant_dropped",
          formatted("it runs without {}since otherwise {}", names, memo.features_fault), gpu};
}

Event layers_disabled(std::string_view subject, const std::string& fault, const std::string& gpu) {
  return {
      EventKind::kNote, "layers_disabled",
      formatted("{} runs without implicit layers, such as overlays and recorders, since with them {}", subject, fault),
      gpu};
}

}  // namespace surefoot
