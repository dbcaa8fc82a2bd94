// A Llama with weights of zero, loaded on the paper GPU.
#pragma once

#include <memory>

#include "common/device.h"
#include "graph/graph.h"
#include "support/support.h"

namespace surefoot::test {

struct PaperShape {
  uint32_t layers = 3;
  uint32_t width = 256;
  uint32_t feed_forward = 512;
  uint32_t heads = 4;
  uint32_t kv_heads = 2;
  uint32_t vocabulary = 1000;
  Format format = Format::kQ4_K;
  Format values_format = format;
};

class PaperModel {
 public:
  explicit PaperModel(const PaperShape& shape, const sfp_device_options& options = {});

  // Starts a step with one output, and adds the pages that it needs.
  void start(uint32_t first_position, uint32_t rows);
  // And waits for it.
  void step(uint32_t first_position, uint32_t rows);

  Graph graph;
  std::unique_ptr<backend::Device> device;
  sfp_id cache = SFP_NONE;

 private:
  void build(const PaperShape& shape);

  ScratchFolder folder_;
  sfp_id program_ = SFP_NONE;
  std::vector<uint32_t> pages_;
};

}  // namespace surefoot::test
