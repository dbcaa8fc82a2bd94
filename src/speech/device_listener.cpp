#include "speech/device_listener.h"

#include <algorithm>

namespace surefoot::speech {
namespace {

// Of a step. More would only take more memory.
constexpr size_t kMostOutputs = 16;

void add_pages(Batch& batch, const PageTable& table, uint32_t& start) {
  start = static_cast<uint32_t>(batch.pages.size());
  batch.pages.insert(batch.pages.end(), table.pages().begin(), table.pages().end());
}

}  // namespace

void lay_out_for_encoder(const Spectrogram& spectrogram, std::array<std::vector<float>, 2>& inputs) {
  const size_t columns = 3 * spectrogram.bands;
  for (std::vector<float>& input : inputs) input.assign(kWindowHops / 2 * columns, 0);
  for (size_t hop = 0; hop < kWindowHops; ++hop) {
    float* row = &inputs.at(hop % 2)[hop / 2 * columns];
    for (size_t tap = hop == 0 ? 1 : 0; tap < 3 && hop + tap <= kWindowHops; ++tap) {
      const std::span<const float> levels = spectrogram.at(hop + tap - 1);
      for (size_t band = 0; band < levels.size(); ++band) row[(3 * band) + tap] = levels[band];
    }
  }
}

DeviceListener::DeviceListener(std::shared_ptr<const Model> model, Control control)
    : model_(std::move(model)), executor_(*model_->executor), encoder_(model_->encoder), control_(std::move(control)) {}

DeviceListener::~DeviceListener() {
  evaluated_.clear();
  frames_.reset();
  executor_.return_unused_pages();
}

void DeviceListener::hear(const Spectrogram& spectrogram, bool will_align) {
  lay_out_for_encoder(spectrogram, inputs_);
  will_align_ = will_align;
  frames_.reset();
  with_frames([] {});
}

void DeviceListener::score(std::span<const Line> lines, size_t rows, const OnLogits& on_logits) {
  with_frames([&] { evaluate(lines, rows, on_logits, false); });
}

std::span<const AlignmentHead> DeviceListener::align(const Line& line, const OnLogits& on_logits) {
  with_frames([&] {
    for (AlignmentHead& head : heads_) head.queries.clear();
    evaluate({&line, 1}, line.size(), on_logits, true);
  });
  return heads_;
}

void DeviceListener::with_frames(const std::function<void()>& action) {
  for (;;) {
    try {
      control_.stop_if_cancelled();
      if (!frames_ || frames_->era() != executor_.era()) encode();
      return action();
    } catch (const CacheLost&) {
      frames_.reset();
    }
  }
}

void DeviceListener::encode() {
  evaluated_.clear();
  frames_.reset();
  PageTable frames(executor_);
  frames.prepare(0, encoder_.frames, control_);
  frames_ = std::move(frames);
  Batch batch{.timed = executor_.is_profiled(), .frames = {.count = encoder_.frames, .encoded = 1}};
  add_pages(batch, *frames_, batch.frames.page_table);
  Cargo cargo;
  for (size_t i = 0; i < inputs_.size(); ++i) cargo.inputs.emplace_back(encoder_.inputs.at(i), inputs_.at(i));
  try {
    will_align_ ? run_for_heads(batch, cargo, SFP_ROW_PER_FRAME)
                : executor_.step(frames_->era(), batch, {}, control_, cargo);
  } catch (...) {
    frames_.reset();
    throw;
  }
}

// Each line takes over the most that any evaluated one shares with it. The rest are dropped before a page is written
// to, so that a page is copied only where two lines part.
void DeviceListener::adopt(std::span<const Line> lines, size_t rows) {
  std::vector<Evaluated> adopted;
  for (const Line& line : lines) {
    Evaluated& own = adopted.emplace_back(Evaluated{Line(), *frames_});  // For its era. It holds no position of these.
    for (const Evaluated& old : evaluated_) {
      const auto end = std::ranges::mismatch(old.tokens, std::span(line).first(line.size() - rows)).in1;
      if (end - old.tokens.begin() <= std::ssize(own.tokens)) continue;
      own.tokens.assign(old.tokens.begin(), end);
      own.pages = old.pages;
    }
    own.pages.truncate(own.tokens.size());
  }
  evaluated_ = std::move(adopted);
}

void DeviceListener::evaluate(std::span<const Line> lines, size_t rows, const OnLogits& on_logits, bool aligns) {
  adopt(lines, rows);
  const uint32_t most_rows = executor_.whereabouts().max_rows;
  const size_t most_outputs = std::min<size_t>(max_outputs_for(most_rows), kMostOutputs);
  const size_t width = executor_.logit_count();
  for (size_t first_line = 0; first_line < lines.size();) {
    control_.stop_if_cancelled();
    Batch batch{.timed = executor_.is_profiled(), .frames = {.count = encoder_.frames}};
    add_pages(batch, *frames_, batch.frames.page_table);
    std::vector<std::pair<size_t, size_t>> outputs;  // Each one's line and row.
    for (size_t i = first_line; i < lines.size() && batch.tokens.size() < most_rows && outputs.size() < most_outputs;
         ++i) {
      const size_t begin = evaluated_[i].tokens.size();
      const size_t first_output = lines[i].size() - rows;
      const size_t end = std::min({lines[i].size(), begin + most_rows - batch.tokens.size(),
                                   std::max(begin, first_output) + most_outputs - outputs.size()});
      evaluated_[i].pages.prepare(begin, end, control_);
      batch.spans.push_back({static_cast<uint32_t>(batch.tokens.size()), static_cast<uint32_t>(end - begin),
                             static_cast<uint32_t>(begin)});
      add_pages(batch, evaluated_[i].pages, batch.spans.back().page_table);
      for (size_t at = begin; at < end; ++at) {
        if (at >= first_output) {
          batch.outputs.push_back(static_cast<uint32_t>(batch.tokens.size()));
          outputs.emplace_back(i, at - first_output);
        }
        batch.tokens.push_back(lines[i][at]);
      }
    }

    logits_.resize(outputs.size() * width);
    aligns ? run_for_heads(batch, {}, SFP_ROW_PER_TOKEN) : executor_.step(frames_->era(), batch, logits_, control_);
    for (const sfp_span& span : batch.spans) {
      const Line& line = lines[first_line];
      evaluated_[first_line].tokens.assign(line.begin(), line.begin() + span.first_position + span.rows);
      if (span.first_position + span.rows == line.size()) ++first_line;
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      on_logits(outputs[i].first, outputs[i].second, std::span(logits_).subspan(i * width, width));
    }
  }
}

void DeviceListener::run_for_heads(const Batch& batch, Cargo cargo, sfp_rows kind) {
  const bool of_keys = kind == SFP_ROW_PER_FRAME;
  const size_t rows = batch.rows(kind);
  const size_t width = model_->config.width;
  const size_t size = model_->config.head_size;
  std::vector<float> layers(encoder_.alignments.size() * rows * width);
  for (const Encoder::Alignment& alignment : encoder_.alignments) {
    cargo.results.emplace_back(of_keys ? alignment.keys : alignment.queries,
                               std::span(layers).subspan(cargo.results.size() * rows * width, rows * width));
  }
  executor_.step(frames_->era(), batch, std::span(logits_).first(batch.outputs.size() * executor_.logit_count()),
                 control_, cargo);

  size_t index = 0;
  for (size_t layer = 0; layer < encoder_.alignments.size(); ++layer) {
    for (const uint32_t number : encoder_.alignments[layer].heads) {
      if (index == heads_.size()) heads_.push_back({.size = size, .keys = std::vector<float>(size * encoder_.frames)});
      AlignmentHead& head = heads_[index++];
      for (size_t row = 0; row < rows; ++row) {
        const float* features = &cargo.results[layer].second[(row * width) + (number * size)];
        if (!of_keys) head.queries.insert(head.queries.end(), features, features + size);
        for (size_t c = 0; c < size && of_keys; ++c) head.keys[(c * rows) + row] = features[c];
      }
    }
  }
}

}  // namespace surefoot::speech
