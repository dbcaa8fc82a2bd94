// `surefoot bench`: tokens a second, by llama-bench's method. The tokens are random, a warm-up comes first, and
// neither tokenizing nor sampling is timed.

#include "cli/bench.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <random>

#include "cli/commands.h"
#include "cli/json_object.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "cli/profile.h"

namespace surefoot::cli {
namespace {

constexpr size_t kDefaultPrefill = 512;
constexpr size_t kDefaultDecode = 128;

// A session with random tokens of its own, of which the first `depth` stay in the KV cache throughout.
class Lane {
 public:
  Lane(Session session, uint32_t seed, size_t logit_count, size_t depth, size_t longest)
      : session_(std::move(session)), logits_(logit_count), depth_(depth), tokens_(depth + longest) {
    std::mt19937 random(std::mt19937::default_seed + seed);
    std::ranges::generate(tokens_, [&] { return static_cast<Token>(random() % logit_count); });
    if (depth == 0) return;
    ProgressBar bar(ProgressBar::Unit::kTokens);
    session_.evaluate(std::span(tokens_).first(depth), logits_,
                      {.on_progress = [&](uint64_t done, uint64_t total) { bar.update("filling", done, total); }});
  }

  // Evaluates `count` new tokens, `step` at a time.
  void run(size_t count, size_t step) {
    // A session skips whatever it has cached, so each run parts from the one before at its first token.
    tokens_[depth_] = static_cast<Token>((tokens_[depth_] + 1) % logits_.size());
    for (size_t done = step; done <= count; done += step) {
      session_.evaluate(std::span(tokens_).first(depth_ + done), logits_);
    }
  }

 private:
  Session session_;
  std::vector<float> logits_;
  size_t depth_;
  std::vector<Token> tokens_;
};

// Times lanes that run at once, each on a thread.
class Stopwatch {
 public:
  explicit Stopwatch(std::span<Lane> lanes) : lanes_(lanes) {}

  // Tokens a second, of all together.
  double run(size_t count, size_t step) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::future<void>> others;
    for (Lane& lane : lanes_.subspan(1))
      others.push_back(std::async(std::launch::async, &Lane::run, &lane, count, step));
    lanes_.front().run(count, step);
    for (std::future<void>& other : others) other.get();
    return static_cast<double>(count * lanes_.size()) /
           std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  // The speed of each repetition, after a warm-up of one step.
  std::vector<double> measure(std::string_view label, size_t count, size_t step, size_t repetitions,
                              const std::function<void()>& on_warm = {}) {
    std::vector<double> samples;
    if (count == 0) return samples;
    ProgressBar bar(ProgressBar::Unit::kRuns);
    run(step, step);
    if (on_warm) on_warm();
    while (samples.size() < repetitions) {
      bar.update(label, samples.size(), repetitions);
      samples.push_back(run(count, step));
    }
    return samples;
  }

 private:
  std::span<Lane> lanes_;
};

// What a GPU did for each token.
struct GpuWork {
  GpuWork(const GpuCounters& before, const GpuCounters& after, size_t tokens, uint32_t layers) {
    const auto each = [&](uint64_t GpuCounters::* count) {
      return static_cast<double>(after.*count - before.*count) / static_cast<double>(tokens);
    };
    submissions = each(&GpuCounters::submissions);
    dispatches = each(&GpuCounters::dispatches);
    dispatches_per_layer = dispatches / layers;
    allocations = each(&GpuCounters::allocations);
    recordings = each(&GpuCounters::recordings);
    weight_bytes_read = each(&GpuCounters::weight_bytes_read);
  }

  [[nodiscard]] Figures figures() const {
    return {{"submissions", submissions}, {"dispatches", dispatches}, {"dispatches_per_layer", dispatches_per_layer},
            {"allocations", allocations}, {"recordings", recordings}, {"weight_bytes_read", weight_bytes_read}};
  }

  double submissions;
  double dispatches;
  double dispatches_per_layer;
  double allocations;
  double recordings;
  double weight_bytes_read;
};

void print_speed(std::string_view label, size_t count, size_t depth, const std::vector<double>& samples) {
  if (samples.empty()) return;
  const auto [slowest, fastest] = std::ranges::minmax(samples);
  print_row(label, fmt::format("{:.1f} tokens/s ({} at depth {}; {:.1f} to {:.1f} over {})", *median(samples),
                               count_text(count, "token"), depth, slowest, fastest, count_text(samples.size(), "run")));
}

}  // namespace

std::optional<double> median(std::vector<double> samples) {
  if (samples.empty()) return std::nullopt;
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

int run_bench(const Arguments& arguments) {
  const Arguments::Bench& sizes = arguments.bench;
  if (sizes.prefill == 0 && sizes.decode == 0) throw UsageError("-p 0 with -n 0 leaves nothing to measure");
  EventLog log(arguments.verbose);
  const LoadedModel loaded = load_model(
      arguments, log,
      sizes.conversations *
          (sizes.depth + std::max(sizes.prefill.value_or(kDefaultPrefill), sizes.decode.value_or(kDefaultDecode))));
  const sf_model_info& info = loaded.model.info();
  if (info.transcribes != 0) {
    bench_speech(arguments, loaded, log);
    return 0;
  }

  const size_t context = arguments.context.value_or(info.context_length);
  const size_t room = context > sizes.depth ? context - sizes.depth : 1;
  const size_t prefill = sizes.prefill.value_or(std::min(kDefaultPrefill, room));
  const size_t decode = sizes.decode.value_or(std::min(kDefaultDecode, room));
  const size_t longest = std::max(prefill, decode);
  if (sizes.depth + longest > context) {
    throw std::runtime_error(fmt::format("{} at depth {} would not fit in the context of {}",
                                         count_text(longest, "token"), sizes.depth, context));
  }

  std::vector<Lane> lanes;
  lanes.reserve(sizes.conversations);
  for (uint32_t i = 0; i < sizes.conversations; ++i) {
    // The log is this thread's.
    Session session(loaded.model, {.context_length = context, .on_event = i == 0 ? log.callback() : EventCallback()});
    lanes.emplace_back(std::move(session), i, info.logit_count, sizes.depth, longest);
  }
  Stopwatch stopwatch(lanes);
  const std::vector<double> prefill_samples = stopwatch.measure("prefill", prefill, prefill, sizes.repetitions);
  std::optional<GpuCounters> before;
  const std::vector<double> decode_samples =
      stopwatch.measure("decode", decode, 1, sizes.repetitions, [&] { before = gpu_counters(loaded.model); });
  std::optional<GpuWork> work;
  if (before)
    work.emplace(*before, *gpu_counters(loaded.model), decode * sizes.repetitions * lanes.size(), info.gpu_layers);
  const std::optional<double> bytes_per_second =
      work ? std::optional(work->weight_bytes_read * *median(decode_samples)) : std::nullopt;
  report_profile(arguments, loaded.model);

  if (arguments.json) {
    print_json({{"prefill_tps", median(prefill_samples)},
                {"decode_tps", median(decode_samples)},
                {"prefill_samples", prefill_samples},
                {"decode_samples", decode_samples},
                {"prefill_tokens", uint64_t{prefill}},
                {"decode_tokens", uint64_t{decode}},
                {"depth", uint64_t{sizes.depth}},
                {"conversations", uint64_t{lanes.size()}},
                {"device", loaded.model.info().device},
                {"threads", uint64_t{info.threads}},
                {"load_seconds", loaded.load_seconds},
                {"weight_bytes", info.weight_bytes},
                {"gpu_layers", uint64_t{info.gpu_layers}},
                {"per_token", work ? work->figures() : Figures()},
                {"bytes_per_second", bytes_per_second},
                {"events", log.events()}});
  } else {
    print_row("model",
              fmt::format("{}, {}, loaded in {:.2f} s", info.name, size_text(info.weight_bytes), loaded.load_seconds));
    print_row("device", fmt::format("{}, {}", loaded.model.info().device, count_text(info.threads, "thread")));
    if (lanes.size() > 1) print_row("", fmt::format("{} conversations at once; speeds are their sum", lanes.size()));
    print_speed("prefill", prefill, sizes.depth, prefill_samples);
    print_speed("decode", decode, sizes.depth, decode_samples);
    if (work) {
      print_row("GPU, per token",
                fmt::format("submissions {:.4g}, dispatches {:.4g} ({:.3g} a layer), allocations {:.3g}",
                            work->submissions, work->dispatches, work->dispatches_per_layer, work->allocations));
      print_row("",
                fmt::format("{} of weights read, at {}/s", size_text(static_cast<uint64_t>(work->weight_bytes_read)),
                            size_text(static_cast<uint64_t>(*bytes_per_second))));
    }
  }
  return 0;
}

}  // namespace surefoot::cli
