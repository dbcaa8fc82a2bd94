#include "gpu/paper_model.h"

#include <algorithm>

namespace surefoot::test {

PaperModel::PaperModel(const PaperShape& shape, const sfp_device_options& options)
    : device(backend::open_device(0, options)) {
  build(shape);
  std::vector<sfp_id> weights;
  for (const sfp_weight& weight : graph.weights()) weights.push_back(device->load_weight(weight));
  const sfp_graph view = graph.view();
  cache = device->create_cache({view.cache_layers, view.cache_layer_count});
  program_ = device->compile(view, {weights.data(), cache, 256, 64});
}

void PaperModel::build(const PaperShape& shape) {
  const std::filesystem::path zeros = folder_.write("zeros", "");
  std::filesystem::resize_file(
      zeros, uint64_t{4} * shape.width * std::max({shape.vocabulary, shape.feed_forward, shape.width}));
  const auto weight = [&](Format format, std::vector<uint64_t> sizes) {
    return graph.add_weight({.format = format, .shape = std::move(sizes), .file = zeros}, format);
  };
  const auto matrix = [&](uint32_t rows, uint32_t columns) { return weight(shape.format, {rows, columns}); };
  const auto norm = [&](ValueId x) { return graph.rms_norm("norm", x, weight(Format::kF32, {shape.width}), 1e-5F); };

  const uint32_t head_size = shape.width / shape.heads;
  const uint32_t kv_width = shape.kv_heads * head_size;
  const Rotation rotation = graph.add_rotation(head_size, std::vector<float>(head_size / 2), false);
  const WeightId embedding = matrix(shape.vocabulary, shape.width);
  ValueId x = graph.embed("embed", embedding);
  for (uint32_t layer = 0; layer < shape.layers; ++layer) {
    const ValueId normed = norm(x);
    const ValueId queries = graph.linear("q", normed, matrix(shape.width, shape.width));
    const ValueId keys = graph.linear("k", normed, matrix(kv_width, shape.width));
    const ValueId values = graph.linear("v", normed, weight(shape.values_format, {kv_width, shape.width}));
    const ValueId turned = graph.rope("rope_q", queries, rotation);
    graph.add_cache_layer(shape.kv_heads, head_size, Format::kF16);
    graph.kv_write("write", graph.rope("rope_k", keys, rotation), values, layer);
    ValueId attended = graph.attention("attention", turned, layer, 1, 0);
    if (layer + 1 == shape.layers) {
      attended = graph.select("select", attended);
      x = graph.select("select", x);
    }
    x = graph.linear("o", attended, matrix(shape.width, shape.width), {}, x);
    const WeightId gate = matrix(shape.feed_forward, shape.width);
    const WeightId up = matrix(shape.feed_forward, shape.width);
    const ValueId gated = graph.gated_linear("gated", norm(x), gate, up);
    x = graph.linear("down", gated, matrix(shape.width, shape.feed_forward), {}, x);
  }
  graph.keep(graph.linear("output", norm(x), embedding));
}

void PaperModel::start(uint32_t first_position, uint32_t rows) {
  while (pages_.size() * SFP_PAGE_TOKENS < first_position + rows) {
    device->add_page(cache, pages_.size());
    pages_.push_back(pages_.size());
  }
  const std::vector<int32_t> tokens(rows);
  const sfp_span span{.rows = rows, .first_position = first_position};
  const uint32_t output = rows - 1;
  device->run(program_,
              {tokens.data(), &span, pages_.data(), &output, rows, 1, static_cast<uint32_t>(pages_.size()), 1});
}

void PaperModel::step(uint32_t first_position, uint32_t rows) {
  start(first_position, rows);
  while (!device->wait(std::chrono::seconds(1))) {
  }
}

}  // namespace surefoot::test
