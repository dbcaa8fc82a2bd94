// A back end need not make a shortlist. One that it does make must hold the best, and the whole rows must stay
// readable.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/rig.h"

namespace surefoot::test {
namespace {

// Whether it made one.
bool expect_sound_shortlist(const std::string& subject, const std::vector<float>& values, uint32_t rows,
                            sfp_shortlist wanted) {
  const auto columns = static_cast<uint32_t>(values.size() / rows);
  Graph graph;
  const ValueId input = graph.input("x", columns);
  const ValueId result = graph.select("logits", input);
  graph.keep(result);
  const std::unique_ptr<Device> device = open_subject(subject, {1});
  const sfp_id program = device->compile(graph.view(), {nullptr, SFP_NONE, rows, rows});
  Batch batch = plain_batch(rows, std::vector<uint32_t>(rows));
  std::iota(batch.outputs.begin(), batch.outputs.end(), 0);
  batch.shortlist = wanted;
  device->write(program, input, values);
  device->run(program, batch);
  while (!device->wait(std::chrono::seconds(1))) {
  }

  const std::vector<sfp_pick> picks = device->picks();
  std::vector<float> whole(values.size());
  device->read(program, result, whole);
  EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(whole)), std::as_bytes(std::span(values))));
  for (uint32_t row = 0; row < rows && !picks.empty(); ++row) {
    std::vector<uint32_t> picked;
    float least = INFINITY;
    for (const auto [place, value] : picks) {
      if (place / columns != row) continue;
      EXPECT_EQ(value, values.at(place));
      picked.push_back(place);
      least = std::min(least, value);
    }
    std::vector<uint32_t> expected;
    for (uint32_t place = row * columns; place < (row * columns) + wanted.among; ++place) {
      if (values[place] >= least) expected.push_back(place);
    }
    std::ranges::sort(picked);
    EXPECT_EQ(picked, expected) << "row " << row;
    EXPECT_GE(picked.size(), std::min(wanted.best, wanted.among));
  }
  return !picks.empty();
}

TEST_P(Conformance, AShortlistHoldsTheBestOfEachRowAndAllThatTieWithThem) {
  const bool makes_them = GetParam().starts_with("cuda");
  Case test;
  std::vector<float> values = test.random_values(size_t{3} * 20011, 4);
  values[20010] = 1000;  // In the padding.
  for (const sfp_shortlist wanted : {sfp_shortlist{1, 20000}, {40, 20011}, {512, 20000}, {100, 7}}) {
    EXPECT_EQ(expect_sound_shortlist(GetParam(), values, 3, wanted), makes_them) << wanted.best;
  }
  for (float& value : values) value = std::min(std::round(value) - 11, 0.0F) * (value > 12 ? -1.0F : 1.0F);
  EXPECT_EQ(expect_sound_shortlist(GetParam(), values, 3, {40, 20011}), makes_them)
      << "with zeros of both signs on top";
}

TEST_P(Conformance, ThereIsNoShortlistOfTooManyOrOfWhatIsNotFinite) {
  Case test;
  EXPECT_FALSE(expect_sound_shortlist(GetParam(), std::vector<float>(5000, 1), 1, {40, 5000}));
  EXPECT_FALSE(expect_sound_shortlist(GetParam(), test.random_values(5000), 1, {2000, 5000}));
  for (const float spoiled : {NAN, INFINITY, -INFINITY}) {
    std::vector<float> values = test.random_values(10000);
    values[7777] = spoiled;
    EXPECT_FALSE(expect_sound_shortlist(GetParam(), values, 2, {40, 5000})) << spoiled;
  }
}

}  // namespace
}  // namespace surefoot::test
