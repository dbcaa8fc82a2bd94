// A listener on a loaded model. It keeps the window that it heard, so that after a failover it can hear it again.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "runtime/page_table.h"
#include "speech/listener.h"
#include "tasks/model.h"

namespace surefoot::speech {

// A normalised spectrogram, as Encoder::inputs takes it.
void lay_out_for_encoder(const Spectrogram& spectrogram, std::array<std::vector<float>, 2>& inputs);

class DeviceListener final : public Listener {
 public:
  DeviceListener(std::shared_ptr<const Model> model, Control control);
  ~DeviceListener() override;

  void hear(const Spectrogram& spectrogram, bool will_align) override;
  void score(std::span<const Line> lines, size_t rows, const OnLogits& on_logits) override;
  std::span<const AlignmentHead> align(const Line& line, const OnLogits& on_logits) override;

 private:
  // The tokens of a line that have been evaluated.
  struct Evaluated {
    Line tokens;
    PageTable pages;
  };

  // Runs `action` with the frames in the cache, and again whenever a failover loses them.
  void with_frames(const std::function<void()>& action);
  void encode();
  void adopt(std::span<const Line> lines, size_t rows);
  void evaluate(std::span<const Line> lines, size_t rows, const OnLogits& on_logits, bool aligns);
  // Runs a step, and gives the heads its keys, if `kind` is frames, or else its queries.
  void run_for_heads(const Batch& batch, Cargo cargo, sfp_rows kind);

  std::shared_ptr<const Model> model_;
  Executor& executor_;
  const Encoder& encoder_;
  Control control_;
  std::array<std::vector<float>, 2> inputs_;
  bool will_align_ = false;
  std::optional<PageTable> frames_;  // Empty until they are encoded.
  std::vector<Evaluated> evaluated_;
  std::vector<AlignmentHead> heads_;
  std::vector<float> logits_;
};

}  // namespace surefoot::speech
