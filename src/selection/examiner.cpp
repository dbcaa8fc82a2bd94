#include "selection/examiner.h"

#include <utility>

#include "devices/record.h"
#include "selection/samples.h"
#include "selection/speed.h"

namespace surefoot {
namespace {

// Speeds are measured again after this, in case the machine was busy at the time.
constexpr int64_t kSpeedLife = int64_t{30} * 24 * 3600;

Verdict as_remembered(Verdict gpu, const Memo& memo) {
  if (!memo.layers_fault.empty() && gpu.connect_bare) gpu.connect = std::exchange(gpu.connect_bare, nullptr);
  return gpu;
}

// Any other op that a GPU lacks goes to the CPU. This would send a part of every layer there.
void require_cache_format(Device& gpu, Format format) {
  if (format == Format::kF16) return;
  const auto size = static_cast<uint32_t>(info(format).block_weights);
  Graph graph;
  const ValueId x = graph.input("x", size);
  graph.kv_write("kv_write", x, x, graph.add_cache_layer(1, size, format));
  if (!gpu.objection_to(graph)) return;
  throw DeviceFailure(
      SF_ERROR_UNSUPPORTED, "unsupported_op",
      formatted("it cannot keep a KV cache in {}; to use it, keep the cache in f16", info(format).name));
}

}  // namespace

Examiner::Examiner(std::shared_ptr<const Network> network, bool examines)
    : network_(std::move(network)), examines_(examines), shapes_(Verdicts::key_for(shapes_of(network_->graph))) {}

std::string Examiner::key_of(const Verdict& device, const DeviceRequest& request) const {
  const int threads = device.is_gpu() ? 0 : threads_for(request).threads;
  return Verdicts::key_for(formatted("device {} {} {}", device.identity, shapes_, threads));
}

Memo Examiner::standing_of(const Verdict& gpu, const DeviceRequest& request, Background& background) {
  const std::string key = key_of(gpu, request);
  Memo memo = Verdicts(request.cache).recall(key);
  const Setback::Retry retry = memo.setback ? memo.setback->retry(request.strict) : Setback::Retry::kNow;
  if (retry == Setback::Retry::kNow) return memo;
  if (retry == Setback::Retry::kInBackground && examines_) {
    // It counts as failed from the start, since the app may end before it does.
    memo.setback = Setback::after(memo.setback, memo.setback->code, memo.setback->reason);
    Verdicts(request.cache).remember(key, memo);
    background.start([network = network_, gpu, own = request, key, memo](const CancelFlag& stop) {
      DeviceRequest stoppable = own;
      stoppable.cancel = stop;
      KernelScreening(network->graph, stoppable)
          .check(start_device(as_remembered(gpu, memo), stoppable, memo.features_off), {stop});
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
  bool is_without_layers = false;  // Newly.
  const auto start = [&] {
    const Verdict way = as_remembered(gpu, memo);
    if (examines_ && !memo.kernels_passed) screen(way, request, memo, control);
    return start_device(way, request, memo.features_off | features_off);
  };
  for (;;) {
    try {
      Choice choice = start();
      require_cache_format(*choice.device, network_->kv_cache);
      if (is_without_layers) Verdicts(request.cache).remember(key_of(gpu, request), memo);
      tell_once(memo, gpu.id, control.events);
      return choice;
    } catch (const Error& error) {
      const DeviceFailure failure = gpu_failure(error, "start_failed");
      if (failure.code() != "crashed" || !as_remembered(gpu, memo).connect_bare) {
        blame(gpu, request, failure);
        throw DeviceFailure(failure);
      }
      memo.layers_fault = failure.what();
      is_without_layers = true;
    }
  }
}

void Examiner::tell_once(const Memo& memo, const std::string& gpu, const Events& events) {
  if (memo.features_off != 0 && told_.insert(gpu + " variants").second) events.emit(dropped_variants(memo, gpu));
  if (!memo.layers_fault.empty() && told_.insert(gpu + " layers").second) {
    events.emit(layers_disabled("it", memo.layers_fault, gpu));
  }
}

// Each try has a device, and so a worker, of its own. A fast variant can also crash the driver's compiler.
void Examiner::screen(const Verdict& gpu, const DeviceRequest& request, Memo& memo, const Control& control) {
  const KernelScreening screening(network_->graph, request);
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

  std::optional<DeviceFailure> fault = fault_without(0);
  if (fault && fault->code() == "lost") fault = fault_without(0);  // No variant is to blame if that was chance.
  if (fault) {
    const uint32_t fast = gpu.info.features & kFastFeatures;
    if (fast == 0 || fault_without(fast)) throw DeviceFailure(*fault);
    memo.features_off = fast;
    memo.features_fault = fault->what();
    for (const uint32_t feature : {SFP_FEATURE_EARLY_LAUNCH, SFP_FEATURE_COOPERATIVE_MATRIX, SFP_FEATURE_INTEGER_DOT,
                                   SFP_FEATURE_FP16, SFP_FEATURE_SUBGROUPS}) {
      if ((fast & feature) == 0 || fast == feature || fault_without(feature)) continue;
      memo.features_off = feature;
      break;
    }
  }
  memo.kernels_passed = true;
  Verdicts(request.cache).remember(key_of(gpu, request), memo);
}

void Examiner::check_programs(Pipeline& pipeline, const DeviceRequest& request, const Restraint& restraint,
                              const Control& control) {
  if (!examines_) return;
  const Verdict& gpu = pipeline.leader().verdict;
  const std::string key = key_of(gpu, request);
  Memo memo = Verdicts(request.cache).recall(key);
  if (const uint64_t bytes = pipeline.plan().gpu.weight_bytes; bytes > memo.program_bytes) {
    screen_programs(*network_, pipeline, control);
    memo.program_bytes = bytes;
    if (!restraint.program_fault.empty()) {
      memo.features_off |= restraint.features_off;
      memo.features_fault = restraint.program_fault;
    }
    Verdicts(request.cache).remember(key, memo);
    tell_once(memo, gpu.id, control.events);
  }
  GpuRecord(gpu, request.cache).note_pass(memo);
}

std::optional<Speed> Examiner::speed_of(const Verdict& device, const DeviceRequest& request, double least_decode,
                                        Background& background, const Control& control) {
  const std::string key = key_of(device, request);
  Memo memo = standing_of(device, request, background);
  if (!examines_ || (memo.speed && time_now() - memo.time < kSpeedLife)) return memo.speed;
  Choice choice = device.is_gpu() ? admit(device, request, 0, background, control) : start_device(device, request);
  uint64_t& room = choice.verdict.info.free_bytes;
  if (device.is_gpu() && request.gpu_memory > 0) room = std::min(room, request.gpu_memory);
  try {
    const Speed speed = measure_speed(choice, *network_, least_decode, control);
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

void Examiner::blame(const Verdict& gpu, const DeviceRequest& request, const DeviceFailure& failure,
                     bool in_use) const {
  // A lack of memory depends on what else runs, and a missing op costs nothing to find again.
  if (failure.code() == "out_of_memory" || failure.status() == SF_ERROR_UNSUPPORTED) return;
  const std::string key = key_of(gpu, request);
  Memo memo = Verdicts(request.cache).recall(key);
  memo.setback = Setback::after(memo.setback, failure.code(), failure.what());
  memo.setback->is_excused = in_use && memo.setback->repeats < 2;
  Verdicts(request.cache).remember(key, memo);
  GpuRecord(gpu, request.cache).note_setback(*memo.setback);
}

}  // namespace surefoot
