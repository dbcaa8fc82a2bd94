#include "backends/rig.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "base/environment.h"
#include "quant/half.h"
#include "support/gguf_writer.h"

namespace surefoot::test {

std::vector<FormatInfo> tested_formats() {
  const std::span<const FormatInfo> all = all_formats();
  std::vector<FormatInfo> named;
  std::istringstream names(environment_variable("SUREFOOT_TEST_FORMATS"));
  for (std::string name; names >> name;) {
    const auto found = std::ranges::find(all, name, &FormatInfo::name);
    if (found == all.end()) fail(SF_ERROR_ARGUMENT, "SUREFOOT_TEST_FORMATS has {}, which is no format", name);
    named.push_back(*found);
  }
  return named.empty() ? std::vector(all.begin(), all.end()) : named;
}

Batch plain_batch(uint32_t rows, std::vector<uint32_t> outputs) {
  Batch batch{std::vector<int32_t>(rows),
              {{.rows = rows}},
              std::vector<uint32_t>((rows / SFP_PAGE_TOKENS) + 1),
              std::move(outputs)};
  std::iota(batch.pages.begin(), batch.pages.end(), 0);
  return batch;
}

std::string Case::random_block(const FormatInfo& format) {
  if (format.is_float()) {
    const float value = std::normal_distribution<float>()(random_);
    if (format.format == Format::kF16) return bytes_of(to_half(value));
    return format.format == Format::kF32 ? bytes_of(value) : bytes_of(value).substr(2);
  }
  std::vector<float> weights(format.block_weights);
  const auto is_moderate = [&](const std::string& block) {
    decode(format.format, reinterpret_cast<const std::byte*>(block.data()), weights);
    return std::ranges::all_of(weights, [](float weight) { return std::abs(weight) < 8; }) &&
           std::ranges::any_of(weights, [](float weight) { return std::abs(weight) > 0.05F; });
  };
  // Random codes span the block's range, so this finds scales such as a quantiser would give moderate weights.
  std::string block(format.block_bytes, '\0');
  do {
    for (char& byte : block) byte = static_cast<char>(random_());
  } while (!is_moderate(block));

  // The scales are at one end of a block or the other.
  std::string extreme = block;
  const size_t kept = random_() % std::min<size_t>(block.size(), 24);
  const size_t first = random_() % 2 == 0 ? kept : 0;
  extreme.replace(first, block.size() - kept, block.size() - kept, "\x00\xFF\x7F\x80"[random_() % 4]);
  return random_() % 2 == 0 && is_moderate(extreme) ? extreme : block;
}

Case::Weight Case::random_weight(Format format, std::vector<uint64_t> shape) {
  std::vector<float> values(shape.size() == 1 ? shape[0] : shape[0] * shape[1]);
  const FormatInfo& about = info(format);
  std::string bytes;
  while (bytes.size() < about.bytes_for(values.size())) bytes += random_block(about);
  decode(format, reinterpret_cast<const std::byte*>(bytes.data()), values);
  return {weight_from(format, std::move(shape), bytes, format), std::move(values)};
}

WeightId Case::weight_from(Format stored, std::vector<uint64_t> shape, std::string_view bytes, Format converted) {
  // At an odd offset, since files promise no alignment.
  const auto file = folder_.write(formatted("weight-{}", graph.weights().size()), formatted("-{}", bytes));
  return graph.add_weight({.format = stored, .shape = std::move(shape), .file = file, .offset = 1}, converted);
}

std::vector<float> Case::random_values(size_t count, float deviation) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random_);
  return values;
}

void Case::add_step(Batch batch, std::vector<std::vector<float>> inputs) {
  steps_.push_back({std::move(batch), std::move(inputs)});
}

void Case::add_page_copy(uint32_t from, uint32_t to) { steps_.back().copies_after.emplace_back(from, to); }

std::vector<float> Case::run(const std::string& device_id, ValueId result, uint32_t threads) {
  graph.keep(result);
  const std::shared_ptr<Device> opened = borrow_subject(device_id, threads, binding_limit);
  Device& device = *opened;
  std::vector<sfp_id> weights;
  for (const sfp_weight& weight : graph.weights()) weights.push_back(device.load_weight(weight));

  sfp_binding binding{weights.data(), device.create_cache(graph.view()), 1, 1};
  for (const Step& step : steps_) {
    binding.max_rows = std::max<uint32_t>(binding.max_rows, step.batch.tokens.size());
    binding.max_outputs = std::max<uint32_t>(binding.max_outputs, step.batch.outputs.size());
    binding.max_frames = std::max(binding.max_frames, step.batch.frames.count);
  }
  const sfp_id program = device.compile(graph.view(), binding);

  std::vector<float> all;
  uint32_t pages = 0;
  const sfp_op& op = graph.op(result);
  for (const Step& step : steps_) {
    // Pages come as they are first needed, so that the cache grows with something in it.
    uint32_t last_page = std::ranges::max(step.batch.pages);
    for (const auto& copy : step.copies_after) last_page = std::max(last_page, copy.second);
    for (; pages <= last_page; ++pages) device.add_page(binding.cache, pages);

    auto input = step.inputs.begin();
    for (sfp_id id = 0; id < graph.ops().size(); ++id) {
      if (graph.ops()[id].kind == SFP_OP_INPUT) device.write(program, {id}, *input++);
    }
    device.run(program, step.batch);
    while (!device.wait(std::chrono::seconds(1))) {
    }
    const size_t count = op.columns * step.batch.rows(static_cast<sfp_rows>(op.rows));
    all.resize(all.size() + count);
    device.read(program, result, std::span(all).last(count));
    for (const auto& [from, to] : step.copies_after) device.copy_page(binding.cache, from, to);
  }
  return all;
}

void Case::expect_agreement(const std::string& device, ValueId result,
                            const std::function<double(size_t, float)>& tolerance) {
  const std::vector<float> expected = run("reference", result);
  const std::vector<float> actual = run(device, result);
  const size_t columns = graph.op(result).columns;
  size_t telling = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double allowed = tolerance(i, expected[i]);
    ASSERT_NEAR(actual[i], expected[i], allowed) << "row " << i / columns << ", column " << i % columns;
    if (std::abs(expected[i]) > allowed) ++telling;
  }
  EXPECT_GT(telling, expected.size() * 3 / 4) << "the tolerance would pass zeros";
}

}  // namespace surefoot::test
