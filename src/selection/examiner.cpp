#include "selection/examiner.h"

#include "selection/samples.h"
#include "selection/speed.h"

namespace surefoot {
namespace {

// Speeds are measured again after this, in case the machine was busy at the time.
constexpr int64_t kSpeedLife = int64_t{30} * 24 * 3600;

std::string features_text(uint32_t features) {
  std::string text;
  for (const std::string_view name : feature_names(features)) text += formatted("{}{}", text.empty() ? "" : ", ", name);
  return text;
}

}  // namespace

Examiner::Examiner(std::shared_ptr<const Decoder> decoder, bool examines)
    : decoder_(std::move(decoder)), examines_(examines), shapes_(Verdicts::key_for(shapes_of(decoder_->graph))) {}

std::string Examiner::key_of(const Verdict& device, const DeviceRequest& request) const {
  const int threads = device.is_gpu() ? 0 : threads_for(request).threads;
  return Verdicts::key_for(formatted("device {} {} {}", device.identity, shapes_, threads));
}

Memo Examiner::standing_of(const Verdict& gpu, const DeviceRequest& request, Background& background) {
  const std::string key = key_of(gpu, request);
  Memo memo = Verdicts(request.cache).recall(key);
  if (!memo.setback || (memo.setback->is_due() && !memo.setback->is_hang())) return memo;
  if (memo.setback->is_due() && examines_) {
    // It counts as failed from the start, since the app may end before it does.
    memo.setback = Setback::after(memo.setback, memo.setback->code, memo.setback->reason);
    Verdicts(request.cache).remember(key, memo);
    background.start([decoder = decoder_, gpu, own = request, key, memo](const CancelFlag& stop) {
      DeviceRequest stoppable = own;
      stoppable.cancel = stop;
      KernelScreening(decoder->graph, stoppable).check(start_device(gpu, stoppable, memo.features_off), {stop});
      Memo cleared = memo;
      cleared.setback->code = "recovered";  // It keeps the count, should the hang come again.
      Verdicts(own.cache).remember(key, cleared);
    });
  }
  throw memo.setback->recalled();
}

Choice Examiner::admit(const Verdict& gpu, const DeviceRequest& request, uint32_t features_off, Background& background,
                       const Control& control) {
  Memo memo = standing_of(gpu, request, background);
  try {
    if (examines_ && !memo.kernels_passed) screen(gpu, request, memo, control);
    if (memo.features_off != 0 && noted_.insert(gpu.id).second) {
      control.events.emit(
          {EventKind::kNote, "variant_dropped",
           formatted("it runs without {}, since otherwise {}", features_text(memo.features_off), memo.features_fault),
           gpu.id});
    }
    return start_device(gpu, request, memo.features_off | features_off);
  } catch (const Error& error) {
    const DeviceFailure failure = gpu_failure(error, "start_failed");
    blame(gpu, request, failure);
    throw DeviceFailure(failure);
  }
}

// Each try has a device, and so a worker, of its own. A fast variant can also crash the driver's compiler.
void Examiner::screen(const Verdict& gpu, const DeviceRequest& request, Memo& memo, const Control& control) {
  const KernelScreening screening(decoder_->graph, request);
  const auto fault_without = [&](uint32_t features) -> std::optional<DeviceFailure> {
    const Choice choice = start_device(gpu, request, features);
    try {
      screening.check(choice, control);
      return std::nullopt;
    } catch (const Error& error) {
      DeviceFailure failure = gpu_failure(error, "load_failed");
      if (failure.code() == "timed_out" || failure.code() == "out_of_memory") throw DeviceFailure(failure);
      return failure;
    }
  };

  if (const std::optional<DeviceFailure> fault = fault_without(0)) {
    const uint32_t fast = gpu.info.features & kFastFeatures;
    if (fast == 0 || fault_without(fast)) throw DeviceFailure(*fault);
    memo.features_off = fast;
    memo.features_fault = fault->what();
    for (const uint32_t feature :
         {SFP_FEATURE_COOPERATIVE_MATRIX, SFP_FEATURE_INTEGER_DOT, SFP_FEATURE_FP16, SFP_FEATURE_SUBGROUPS}) {
      if ((fast & feature) == 0 || fast == feature || fault_without(feature)) continue;
      memo.features_off = feature;
      break;
    }
  }
  memo.kernels_passed = true;
  Verdicts(request.cache).remember(key_of(gpu, request), memo);
}

void Examiner::check_programs(Pipeline& pipeline, const DeviceRequest& request, const Control& control) {
  const std::string key = key_of(pipeline.leader().verdict, request);
  Memo memo = Verdicts(request.cache).recall(key);
  if (!examines_ || memo.program_passed) return;
  screen_programs(pipeline, control);
  memo.program_passed = true;
  Verdicts(request.cache).remember(key, memo);
}

std::optional<Speed> Examiner::speed_of(const Verdict& device, const DeviceRequest& request, double least_decode,
                                        Background& background, const Control& control) {
  const std::string key = key_of(device, request);
  Memo memo = standing_of(device, request, background);
  if (!examines_ || (memo.speed && time_now() - memo.time < kSpeedLife)) return memo.speed;
  const Choice choice =
      device.is_gpu() ? admit(device, request, 0, background, control) : start_device(device, request);
  try {
    const Speed speed = measure_speed(choice, *decoder_, least_decode, control);
    memo = Verdicts(request.cache).recall(key);
    memo.speed = speed;
  } catch (const Error& error) {
    if (!device.is_gpu()) throw;
    const DeviceFailure failure = gpu_failure(error, "load_failed");
    blame(device, request, failure);
    throw DeviceFailure(failure);
  }
  memo.time = time_now();
  Verdicts(request.cache).remember(key, memo);
  return memo.speed;
}

void Examiner::blame(const Verdict& gpu, const DeviceRequest& request, const DeviceFailure& failure) const {
  // A lack of memory depends on what else runs, and a missing op costs nothing to find again.
  if (failure.code() == "out_of_memory" || failure.status() == SF_ERROR_UNSUPPORTED) return;
  const std::string key = key_of(gpu, request);
  Memo memo = Verdicts(request.cache).recall(key);
  memo.setback = Setback::after(memo.setback, failure.code(), failure.what());
  Verdicts(request.cache).remember(key, memo);
}

}  // namespace surefoot
