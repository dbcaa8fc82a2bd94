// Follows a graph's edges from results back to their sources, and keeps count of the nodes that have been recognised.
// A value is named by its edge. Refusals name the node.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string_view>
#include <vector>

#include "checkpoint/onnx/messages.h"
#include "checkpoint/onnx/storage.h"

namespace surefoot::onnx {

using Value = std::string_view;

class Nodes {
 public:
  // Both must outlive this.
  Nodes(const GraphMessage& graph, Storage& storage);

  [[nodiscard]] Storage& storage() const { return storage_; }

  // Null for a constant, or an input of the graph.
  [[nodiscard]] const Node* producer(Value value) const;
  void recognise(const Node& node) { is_recognised_[&node - graph_.nodes.data()] = true; }
  // In the graph's order.
  [[nodiscard]] std::vector<const Node*> unrecognised() const;

  // The value before any casts from one float to another. Surefoot computes in F32 whatever the export does.
  Value uncast(Value value);
  // The node that has `value`, before its casts, as its first output, if that is an `op`.
  const Node* find(Value value, std::string_view op);
  // The same, where nothing else would do. `wanted` says in words what belongs there.
  const Node& expect(Value value, std::string_view op, std::string_view wanted);

  [[nodiscard]] const Constant* constant(Value value) const;
  [[nodiscard]] const Constant& constant_input(const Node& node, size_t index) const;
  // The elements of a small constant, such as a shape. Empty for any other value.
  std::vector<double> numbers(Value value);
  // An input that is one finite number above zero.
  double positive_input(const Node& node, size_t index);
  // An attribute that is a whole number from 1 to `limit`.
  [[nodiscard]] uint32_t count(const Node& node, std::string_view attribute, uint32_t limit,
                               double otherwise = 0) const;

  // Refuses a node with an attribute or an input that the caller would overlook.
  void allow(const Node& node, std::initializer_list<size_t> inputs,
             std::initializer_list<std::string_view> attributes = {}) const;
  // Refuses an attribute that is not `wanted`. `otherwise` is the operator's default.
  void require(const Node& node, std::string_view attribute, double wanted, double otherwise) const;

  [[noreturn]] void reject(const Node& node, std::string_view why) const;
  [[noreturn]] void reject_source(Value value, std::string_view wanted) const;

 private:
  const GraphMessage& graph_;
  Storage& storage_;
  std::map<Value, const Node*> producers_;
  std::map<Value, Constant> constants_;
  std::vector<bool> is_recognised_;
};

}  // namespace surefoot::onnx
