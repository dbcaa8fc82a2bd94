// Prints each specialisation of a base shader that the engine asks for, over models of every format and several shapes,
// and over ops by themselves: the shader's name and then its constants.

#include <iostream>

#include "gpu/paper_driver.h"
#include "gpu/paper_model.h"

namespace surefoot {
namespace {

void compile_models() {
  std::vector<test::PaperShape> shapes = {
      {.width = 2048, .heads = 16, .kv_heads = 16, .format = Format::kQ4_0},
      {.width = 512, .heads = 2, .kv_heads = 1, .values_format = Format::kQ6_K},
      {.width = 66, .feed_forward = 101, .heads = 3, .kv_heads = 1, .format = Format::kF32}};
  for (const FormatInfo& format : all_formats()) shapes.push_back({.format = format.format});
  for (test::PaperShape& shape : shapes) {
    shape.layers = 1;
    test::PaperModel model(shape);
    model.step(0, 9);
  }
}

void run_once(const Graph& graph) {
  const auto device = backend::open_device(0, {});
  std::vector<sfp_id> weights;
  for (const sfp_weight& weight : graph.weights()) weights.push_back(device->load_weight(weight));
  std::vector<sfp_id> tensors;
  for (const sfp_op& op : graph.ops())
    tensors.push_back(op.rows == SFP_ROWS_FIXED ? device->create_tensor(4 << 20) : SFP_NONE);
  const sfp_id program = device->compile(graph.view(), {weights.data(), SFP_NONE, 1, 1, tensors.data()});
  const int32_t token = 0;
  const sfp_span span{.rows = 1};
  device->run(program, {.tokens = &token, .spans = &span, .row_count = 1, .span_count = 1});
  while (!device->wait(std::chrono::seconds(1))) {
  }
}

// In a model, other ops take these in.
void compile_lone_ops() {
  const test::ScratchFolder folder;
  Graph graph;
  const ValueId x = graph.input("x", 64);
  graph.keep(graph.gate("gate", x, x));
  const Tensor gains{.format = Format::kF32, .shape = {64}, .file = folder.write("zeros", std::string(256, 0))};
  graph.keep(graph.rms_norm("norm", x, graph.add_weight(gains, gains.format), 1e-5F));
  graph.keep(graph.rope("rope", x, graph.add_rotation(64, std::vector<float>(32), false)));
  run_once(graph);
}

void compile_encoder_ops() {
  const test::ScratchFolder folder;
  Graph graph;
  const auto zeros = [&, file = folder.write("zeros", std::string(1 << 16, 0))](std::vector<uint64_t> shape) {
    return graph.add_weight({.format = Format::kF16, .shape = std::move(shape), .file = file}, Format::kF16);
  };
  const ValueId x = graph.input("x", 64, SFP_ROW_PER_FRAME);
  graph.keep(graph.taps("taps", x, graph.position("position", x, zeros({100, 64}))));
  const ValueId normed = graph.layer_norm("norm", x, 1e-5F, zeros({64}), zeros({64}));
  const uint32_t layer = graph.add_cache_layer(1, 64, Format::kF16);
  graph.kv_write("write", x, normed, layer);
  for (const ValueId queries : {x, graph.input("q", 64)}) {
    graph.keep(graph.attention_over_frames("attention", queries, layer, 1));
  }
  const auto device = backend::open_device(0, {});
  std::vector<sfp_id> weights;
  for (const sfp_weight& weight : graph.weights()) weights.push_back(device->load_weight(weight));
  const sfp_id cache = device->create_cache({graph.view().cache_layers, 1});
  const sfp_id program = device->compile(graph.view(), {weights.data(), cache, 1, 1, nullptr, 100});
  const std::array<uint32_t, 2> pages = {0, 1};
  for (const uint32_t page : pages) device->add_page(cache, page);
  const int32_t token = 0;
  const sfp_span span{.rows = 1};
  device->run(program, {&token, &span, pages.data(), nullptr, 1, 1, 2, 0, 0, {.count = 100, .encoded = 1}});
  while (!device->wait(std::chrono::seconds(1))) {
  }
}

void compile_tensor_ops(Format first, Format second) {
  Graph graph;
  for (const uint32_t columns : {16, 200, 601, 1024}) {
    for (const uint32_t rows : {2, 100}) {
      const Shape shape = Shape().with_matrix(rows, columns);
      const ValueId x = graph.tensor("x", shape, first);
      const ValueId y = graph.tensor("y", shape, second);
      graph.binary("sum", SFP_BINARY_ADD, x, y);
      graph.matmul("product", x, y, 2);
      for (const ValueId normalized : {graph.softmax("softmax", x), graph.layer_norm("layer norm", x, 1e-5F),
                                       graph.rms_norm("rms norm", x, {}, 1e-5F)}) {
        graph.store_as(normalized, second);
      }
    }
  }
  run_once(graph);
}

}  // namespace
}  // namespace surefoot

int main() {
  using namespace surefoot;
  compile_models();
  compile_lone_ops();
  compile_encoder_ops();
  for (const Format first : {Format::kF32, Format::kF16}) {
    for (const Format second : {Format::kF32, Format::kF16}) compile_tensor_ops(first, second);
  }
  for (const gpu::Kernel& kernel : test::paper_gpu().kernels) {
    std::cout << kernel.name;
    for (const uint32_t constant : kernel.constants) std::cout << ' ' << constant;
    std::cout << '\n';
  }
}
