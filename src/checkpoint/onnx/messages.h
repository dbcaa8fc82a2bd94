// The parts of ONNX's protobuf messages that the importer reads. Every view points into the bytes that were parsed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot::onnx {

inline constexpr uint64_t kMaxGraphBytes = (uint64_t{1} << 31) - 1;  // Protobuf's own limit.
inline constexpr size_t kMaxGraphFields = size_t{1} << 20;           // Nodes, names, attributes and dimensions.

// TensorProto.DataType, as far as the importer tells types apart.
enum class Type : int32_t {
  kFloat = 1,
  kUint8 = 2,
  kInt32 = 6,
  kInt64 = 7,
  kFloat16 = 10,
  kBFloat16 = 16,
  kUint4 = 21,
  kInt4 = 22,
};

// A TensorProto. Its elements are in `raw`, in `listed` or in another file.
struct Constant {
  std::string_view name;
  Type type{};
  std::vector<uint64_t> shape;
  uint64_t elements = 0;
  std::string_view raw;
  std::string_view listed;  // Packed varints, one for each element. A float of 16 bits is listed as its bits.
  bool is_external = false;
  std::string_view location;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
};

struct Attribute {
  std::string_view name;
  std::vector<double> numbers;
  std::string_view text;
  std::string_view message;  // A tensor or a graph, yet to be parsed.
};

struct Node {
  std::string_view name;
  std::string op;  // After its domain, unless that is ONNX's own: "com.microsoft.MatMulNBits".
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<Attribute> attributes;

  // Empty for one that is left out.
  [[nodiscard]] std::string_view input(size_t index) const { return index < inputs.size() ? inputs[index] : ""; }
  [[nodiscard]] std::string_view output(size_t index) const { return index < outputs.size() ? outputs[index] : ""; }
  [[nodiscard]] const Attribute* attribute(std::string_view wanted) const;
  [[nodiscard]] double number(std::string_view wanted, double otherwise) const;
};

struct GraphMessage {
  std::vector<Node> nodes;
  std::vector<Constant> initializers;
  std::vector<std::string_view> outputs;
};

// Errors name `file`.
GraphMessage parse_model(std::string_view bytes, const std::filesystem::path& file);
GraphMessage parse_graph(std::string_view message, const std::filesystem::path& file);
Constant parse_constant(std::string_view message, const std::filesystem::path& file);

}  // namespace surefoot::onnx
