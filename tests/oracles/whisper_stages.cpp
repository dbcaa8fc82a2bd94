// Lets test_whisper_stages.py see what the C ABI keeps to itself. All files are raw 32-bit numbers.
//
//   whisper_stages features BANDS SAMPLES OUT         the normalised spectrogram, as [hop][band]
//   whisper_stages encode MODEL DEVICE SAMPLES OUT    the encoder's output, with the weights as they are stored
//   whisper_stages suppress MODEL OUT                 a 1 for each token that may not follow a word, and else a 0

#include <cstring>
#include <fstream>

#include "base/file.h"
#include "base/path.h"
#include "speech/device_listener.h"
#include "speech/odds.h"
#include "speech/rules.h"

namespace surefoot {
namespace {

Spectrogram features_of(size_t bands, const std::string& file) {
  const std::string bytes = read_file(to_path(file), kWindowSamples * sizeof(float));
  std::vector<float> samples(bytes.size() / sizeof(float));
  std::memcpy(samples.data(), bytes.data(), samples.size() * sizeof(float));
  Spectrogram spectrogram = LogMel(bands).of(samples);
  normalize(spectrogram);
  return spectrogram;
}

std::vector<float> encoder_output(const Checkpoint& checkpoint, const std::string& device, const std::string& file) {
  Network network = build_network(checkpoint, {.is_chosen = true});
  const Encoder encoder = network.encoder.value();
  network.graph.keep(encoder.output);
  Executor executor(
      place(std::make_shared<const Network>(std::move(network)), {{device, true, 0, SUREFOOT_MODULE_DIR}}, {}));

  std::array<std::vector<float>, 2> inputs;
  speech::lay_out_for_encoder(features_of(checkpoint.speech.value().mels, file), inputs);
  std::vector<float> output(size_t{encoder.frames} * checkpoint.config.width);
  PageTable frames(executor);
  frames.prepare(0, encoder.frames, {});
  const Batch batch{.pages = {frames.pages().begin(), frames.pages().end()}, .frames = {encoder.frames, 0, 1}};
  executor.step(frames.era(), batch, {}, {},
                {{{encoder.inputs[0], inputs[0]}, {encoder.inputs[1], inputs[1]}}, {{encoder.output, output}}});
  return output;
}

std::vector<float> suppressed(Checkpoint checkpoint) {
  const speech::Rules rules{.special = checkpoint.speech.value().tokens,
                            .suppressed = speech::annotation_tokens(Tokenizer(std::move(checkpoint.vocabulary))),
                            .timestamps = false};
  std::vector<float> logits(checkpoint.config.vocabulary);
  rules.apply(logits, std::array<Token, 1>{});
  for (float& logit : logits) logit = logit == speech::kNever ? 1 : 0;
  return logits;
}

std::vector<float> stage(const std::vector<std::string>& arguments) {
  if (arguments.at(0) == "features") return features_of(std::stoul(arguments.at(1)), arguments.at(2)).values;
  Checkpoint checkpoint = open_checkpoint(to_path(arguments.at(1)));
  if (arguments[0] == "encode") return encoder_output(checkpoint, arguments.at(2), arguments.at(3));
  return suppressed(std::move(checkpoint));
}

}  // namespace
}  // namespace surefoot

int main(int count, char** arguments) {
  const std::vector<float> values = surefoot::stage({arguments + 1, arguments + count});
  std::ofstream(arguments[count - 1], std::ios::binary)
      .write(reinterpret_cast<const char*>(values.data()), static_cast<std::streamsize>(values.size() * sizeof(float)));
}
