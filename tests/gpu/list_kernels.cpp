// Prints each specialisation of a base shader that the engine asks for, over models of every format and several shapes:
// the shader's name and then its constants.

#include <iostream>

#include "gpu/paper_driver.h"
#include "gpu/paper_model.h"

int main() {
  using namespace surefoot;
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
  for (const gpu::Kernel& kernel : test::paper_gpu().kernels) {
    std::cout << kernel.name;
    for (const uint32_t constant : kernel.constants) std::cout << ' ' << constant;
    std::cout << '\n';
  }
}
