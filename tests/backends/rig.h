// The conformance suite's means: a case that runs on any back end.
#pragma once

#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "backends/subjects.h"
#include "support/support.h"

namespace surefoot::test {

// `rows` tokens of one sequence from position 0, with `outputs` as the step's outputs.
Batch plain_batch(uint32_t rows, std::vector<uint32_t> outputs = {});

// All, or those that SUREFOOT_TEST_FORMATS names with spaces between. A software driver compiles for seconds over each.
std::vector<FormatInfo> tested_formats();

class Case {
 public:
  struct Weight {
    WeightId id;
    std::vector<float> values;  // Decoded.
  };

  Graph graph;
  uint64_t binding_limit = 0;

  // Blocks of random bytes, some with a long run of extreme codes, or floats drawn from a normal distribution.
  Weight random_weight(Format format, std::vector<uint64_t> shape);
  WeightId weight_from(Format stored, std::vector<uint64_t> shape, std::string_view bytes, Format converted);
  std::vector<float> random_values(size_t count, float deviation = 1);

  // Steps run in order. `inputs` go to the graph's input ops, in order too.
  void add_step(Batch batch, std::vector<std::vector<float>> inputs);
  // Between steps.
  void add_page_copy(uint32_t from, uint32_t to);

  // The rows of `result` from all the steps, one after another.
  std::vector<float> run(const std::string& device, ValueId result, uint32_t threads = 3);

  // Checks each element against the reference's, and that the tolerance is too tight to pass zeros.
  void expect_agreement(const std::string& device, ValueId result,
                        const std::function<double(size_t index, float expected)>& tolerance);

 private:
  struct Step {
    Batch batch;
    std::vector<std::vector<float>> inputs;
    std::vector<std::pair<uint32_t, uint32_t>> copies_after;
  };

  std::string random_block(const FormatInfo& format);

  ScratchFolder folder_;
  std::mt19937 random_{20261225};
  std::vector<Step> steps_;
};

}  // namespace surefoot::test
