// An app on the compute API, for a platform whose library Python cannot load here:
//
//   compute_calls DEVICE ROWS COLUMNS
//
// It reads the floats of two such matrices from the files a and b, and writes each call's result to a file of its name.

#include <fstream>
#include <iostream>

#include "surefoot/compute.hpp"

int main(int count, char** arguments) {
  using namespace surefoot;
  if (count != 4) return 2;
  const Compute compute({.device = arguments[1], .strict = true});
  const size_t rows = std::stoul(arguments[2]);
  const size_t columns = std::stoul(arguments[3]);
  const auto load = [&](const char* name) {
    std::vector<float> values(rows * columns);
    std::ifstream(name, std::ios::binary).read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(float));
    Tensor tensor(compute, Type::kF32, {rows, columns});
    tensor.write(values);
    return tensor;
  };
  const auto save = [](const char* name, const Tensor& tensor) {
    std::vector<char> bytes(tensor.bytes());
    tensor.read(bytes);
    std::ofstream(name, std::ios::binary).write(bytes.data(), bytes.size());
  };

  Tensor a = load("a");
  const Tensor b = load("b");
  Tensor result(compute, Type::kF32, {rows, columns});
  Tensor halves(compute, Type::kF16, {rows, columns});
  Tensor square(compute, Type::kF32, {rows, rows});
  matmul(a, b, square, {.transpose_b = true});
  save("matmul", square);
  softmax(a, result);
  save("softmax", result);
  layer_norm(a, result, {.epsilon = 0});
  save("layer_norm", result);
  binary(BinaryOp::kMaximum, a, b, halves);
  save("halves", halves);
  binary(BinaryOp::kAdd, a, b, a, {post::relu});
  save("in_place", a);
  std::cout << compute.info().device << '\n';
}
