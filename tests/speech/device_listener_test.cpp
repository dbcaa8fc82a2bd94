#include "speech/device_listener.h"

#include <numeric>

#include "api/toy_whisper.h"
#include "speech/scripted_whisper.h"

namespace surefoot::test {
namespace {

class ToyListener : public testing::Test {
 protected:
  using Rows = std::vector<std::vector<float>>;

  ToyListener() {
    normalize(spectrogram);
    listener->hear(spectrogram, false);
  }

  static Rows scores(speech::Listener& of, const std::vector<speech::Line>& lines, size_t rows = 1) {
    Rows all(lines.size() * rows);
    of.score(lines, rows, [&](size_t line, size_t row, std::span<float> logits) {
      all.at((line * rows) + row).assign(logits.begin(), logits.end());
    });
    return all;
  }

  // The logits have a deviation of about 1. Kernels for one row and for many differ by what 16 bits keep.
  void expect_as_if_alone(const Rows& rows, const std::vector<speech::Line>& lines) const {
    for (size_t i = 0; i < lines.size(); ++i) {
      speech::DeviceListener fresh(model, {});
      fresh.hear(spectrogram, false);
      EXPECT_THAT(rows.at(i), testing::Pointwise(testing::FloatNear(0x1p-8F), scores(fresh, {lines[i]})[0])) << i;
    }
  }

  // Steps and tokens so far.
  [[nodiscard]] std::pair<uint64_t, uint64_t> work() const {
    const Profile profile = model->executor->profile();
    const Profile::Steps& prefill = profile.steps(Profile::kPrefill);
    const Profile::Steps& decode = profile.steps(Profile::kDecode);
    return {prefill.total.calls + decode.total.calls, prefill.tokens + decode.tokens};
  }

  static speech::Line counting(size_t length, const speech::Line& then = {}) {
    speech::Line line(length);
    std::iota(line.begin(), line.end(), 0);
    line.insert(line.end(), then.begin(), then.end());
    return line;
  }

  ScratchFolder folder;
  std::shared_ptr<const Model> model = std::make_shared<const Model>(
      load_model(write_toy_whisper(folder, 160),
                 {.device = {"cpu", true, 2, module_folder()}, .conversion = {true}, .profile = true}));
  Spectrogram spectrogram = LogMel(80).of(babble(3));
  std::optional<speech::DeviceListener> listener{std::in_place, model, Control()};
};

TEST_F(ToyListener, GivesBeamsOneStepOfARowEachAndSharesTheirPast) {
  const size_t frame_pages = model->executor->pages_in_use();
  scores(*listener, {counting(130)});
  const std::vector<std::vector<speech::Line>> steps = {
      {counting(130, {1}), counting(130, {2}), counting(130, {3})},
      {counting(130, {3, 4}), counting(130, {1, 5}), counting(130, {3, 6})},
      {counting(130, {3, 6, 7}), counting(130, {3, 4, 8}), counting(130, {1, 5, 9})}};
  for (const std::vector<speech::Line>& lines : steps) {
    const auto [calls, tokens] = work();
    const Rows rows = scores(*listener, lines);
    EXPECT_EQ(work(), std::pair(calls + 1, tokens + 3));
    EXPECT_EQ(model->executor->pages_in_use(), frame_pages + 2 + 3);
    expect_as_if_alone(rows, lines);
  }
  listener.reset();
  EXPECT_EQ(model->executor->pages_in_memory(), 0U);
}

TEST_F(ToyListener, GivesMoreRowsThanAStepHolds) {
  const Rows rows = scores(*listener, {counting(70), counting(20, {9, 9})}, 20);
  expect_as_if_alone({rows[0], rows[19], rows[20], rows[39]},
                     {counting(51), counting(70), counting(3), counting(20, {9, 9})});
}

TEST_F(ToyListener, ForgetsItsLinesWithTheirWindow) {
  const Rows before = scores(*listener, {counting(9)});
  spectrogram = LogMel(80).of(babble(29));
  normalize(spectrogram);
  listener->hear(spectrogram, false);
  const Rows after = scores(*listener, {counting(9)});
  EXPECT_THAT(after[0], testing::Not(testing::Pointwise(testing::FloatNear(0x1p-6F), before[0])));
  expect_as_if_alone(after, {counting(9)});
}

}  // namespace
}  // namespace surefoot::test
