// `surefoot bench` for Whisper: the time to encode a window, its spectrogram and the decoder's keys and values
// included, and the time for each token after that. The audio and the tokens are random, and a warm-up comes first.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "cli/bench.h"
#include "cli/json_object.h"
#include "cli/output.h"
#include "cli/profile.h"

namespace surefoot::cli {
namespace {

constexpr uint32_t kRate = 16000;
constexpr size_t kWindowSeconds = 30;
constexpr uint64_t kFrames = 1500;
constexpr size_t kDefaultTokens = 128;

template <typename Action>
double seconds_for(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void bench_speech(const Arguments& arguments, const LoadedModel& loaded, EventLog& log) {
  const Arguments::Bench& sizes = arguments.bench;
  const sf_model_info& info = loaded.model.info();
  if (sizes.prefill.value_or(kFrames) != kFrames || sizes.depth > 0) {
    throw UsageError("Whisper always hears a whole window, so -p and --depth do not apply to it");
  }
  const size_t count = sizes.decode.value_or(std::min<size_t>(kDefaultTokens, info.context_length));
  if (count > info.context_length) {
    throw std::runtime_error(
        fmt::format("{} would not fit in the context of {}", count_text(count, "token"), info.context_length));
  }
  std::mt19937 random;
  std::vector<int16_t> noise((kWindowSeconds - 1) * kRate);
  std::ranges::generate(noise, [&] { return static_cast<int16_t>(random()); });
  std::vector<Token> tokens(count);
  std::ranges::generate(tokens, [&] { return static_cast<Token>(random() % info.logit_count); });
  std::vector<float> logits(info.logit_count);

  Transcriber transcriber(loaded.model, {.on_event = log.callback()});
  transcriber.push(noise, kRate);
  std::vector<double> frame_rates;
  std::vector<double> token_rates;
  ProgressBar bar(ProgressBar::Unit::kRuns);
  for (size_t run = 0; run <= sizes.repetitions; ++run) {
    bar.update("measuring", run, sizes.repetitions + 1);
    transcriber.push(std::span(noise).first(1), kRate);  // Which makes it another window.
    const double encoding = seconds_for([&] { transcriber.evaluate({}, {}); });
    const double decoding = seconds_for([&] {
      for (size_t done = 1; done <= count; ++done) transcriber.evaluate(std::span(tokens).first(done), logits);
    });
    if (run == 0) continue;
    frame_rates.push_back(kFrames / encoding);
    if (count > 0) token_rates.push_back(static_cast<double>(count) / decoding);
  }
  report_profile(arguments, loaded.model);

  const double encoder_ms = 1000 * kFrames / median(frame_rates).value_or(0);
  const std::optional<double> decode_tps = median(token_rates);
  const std::optional<double> decoder_ms = decode_tps ? std::optional(1000 / *decode_tps) : std::nullopt;
  if (arguments.json) {
    print_json({{"encoder_ms", encoder_ms},
                {"decoder_ms", decoder_ms},
                {"prefill_tps", median(frame_rates)},
                {"decode_tps", decode_tps},
                {"prefill_samples", frame_rates},
                {"decode_samples", token_rates},
                {"prefill_tokens", kFrames},
                {"decode_tokens", uint64_t{count}},
                {"device", loaded.model.info().device},
                {"threads", uint64_t{info.threads}},
                {"load_seconds", loaded.load_seconds},
                {"weight_bytes", info.weight_bytes},
                {"gpu_layers", uint64_t{info.gpu_layers}},
                {"events", log.events()}});
    return;
  }
  print_row("model",
            fmt::format("{}, {}, loaded in {:.2f} s", info.name, size_text(info.weight_bytes), loaded.load_seconds));
  print_row("device", fmt::format("{}, {}", loaded.model.info().device, count_text(info.threads, "thread")));
  print_row("encoder",
            fmt::format("{:.1f} ms for 30 seconds (median of {})", encoder_ms, count_text(sizes.repetitions, "run")));
  if (decoder_ms)
    print_row("decoder", fmt::format("{:.2f} ms a token (over {})", *decoder_ms, count_text(count, "token")));
}

}  // namespace surefoot::cli
