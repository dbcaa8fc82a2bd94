#include "checkpoint/onnx/nodes.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "checkpoint/bad_file.h"
#include "checkpoint/stored_tensor.h"

namespace surefoot::onnx {

Nodes::Nodes(const GraphMessage& graph, Storage& storage)
    : graph_(graph), storage_(storage), is_recognised_(graph.nodes.size()) {
  const auto require_fresh = [&](Value value) {
    if (producers_.contains(value) || constants_.contains(value)) {
      refuse(SF_ERROR_CORRUPT, storage.file(), "the graph defines {} twice", in_quotes(value));
    }
  };
  const auto add_constant = [&](Value value, Constant added) {
    if (value.empty()) return;
    require_fresh(value);
    if (constants_.size() >= kMaxTensors) {
      refuse(SF_ERROR_LIMIT, storage.file(), "the model has more than the limit of {} tensors", kMaxTensors);
    }
    added.name = value;
    constants_.emplace(value, std::move(added));
  };
  for (const Constant& initializer : graph.initializers) add_constant(initializer.name, initializer);
  for (const Node& node : graph.nodes) {
    if (const Attribute* value = node.attribute("value"); value != nullptr && node.op == "Constant") {
      add_constant(node.output(0), parse_constant(value->message, storage.file()));
      recognise(node);
      continue;
    }
    for (const Value output : node.outputs) {
      if (output.empty()) continue;
      require_fresh(output);
      producers_.emplace(output, &node);
    }
  }
}

const Node* Nodes::producer(Value value) const {
  const auto found = producers_.find(value);
  return found == producers_.end() ? nullptr : found->second;
}

std::vector<const Node*> Nodes::unrecognised() const {
  std::vector<const Node*> left;
  for (size_t i = 0; i < graph_.nodes.size(); ++i) {
    if (!is_recognised_[i]) left.push_back(&graph_.nodes[i]);
  }
  return left;
}

Value Nodes::uncast(Value value) {
  constexpr int kMostInARow = 4;  // A damaged graph may go round in a circle.
  for (int casts = 0; casts < kMostInARow; ++casts) {
    const Node* node = producer(value);
    if (node == nullptr || node->op != "Cast" || !float_format_of(static_cast<Type>(count(*node, "to", 255)))) break;
    recognise(*node);
    value = node->input(0);
  }
  return value;
}

const Node* Nodes::find(Value value, std::string_view op) {
  value = uncast(value);
  const Node* node = producer(value);
  if (node == nullptr || node->op != op || node->output(0) != value) return nullptr;
  recognise(*node);
  return node;
}

const Node& Nodes::expect(Value value, std::string_view op, std::string_view wanted) {
  const Node* node = find(value, op);
  if (node == nullptr) reject_source(uncast(value), wanted);
  return *node;
}

const Constant* Nodes::constant(Value value) const {
  const auto found = constants_.find(value);
  return found == constants_.end() ? nullptr : &found->second;
}

const Constant& Nodes::constant_input(const Node& node, size_t index) const {
  const Constant* found = constant(node.input(index));
  if (found != nullptr) return *found;
  if (producer(node.input(index)) != nullptr) reject_source(node.input(index), "stored weights");
  reject(node, formatted("its input {} is not a constant", index));
}

std::vector<double> Nodes::numbers(Value value) {
  const Constant* found = constant(value);
  if (found == nullptr || found->elements > kMaxTensorRank) return {};
  return storage_.read(*found, 0, found->elements);
}

double Nodes::positive_input(const Node& node, size_t index) {
  const std::vector<double> found = numbers(node.input(index));
  const bool is_positive = found.size() == 1 && found[0] > 0 && found[0] <= std::numeric_limits<float>::max();
  if (!is_positive) reject(node, formatted("its input {} is not one number above zero", index));
  return found[0];
}

uint32_t Nodes::count(const Node& node, std::string_view attribute, uint32_t limit, double otherwise) const {
  const double value = node.number(attribute, otherwise);
  if (value != std::floor(value) || value < 1 || value > limit) {
    reject(node, formatted("{} is {}, and not a whole number from 1 to {}", attribute, value, limit));
  }
  return static_cast<uint32_t>(value);
}

void Nodes::allow(const Node& node, std::initializer_list<size_t> inputs,
                  std::initializer_list<std::string_view> attributes) const {
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    if (!node.inputs[index].empty() && std::ranges::count(inputs, index) == 0) {
      reject(node, formatted("its input {}, {}, is not supported", index, in_quotes(node.inputs[index])));
    }
  }
  for (const Attribute& attribute : node.attributes) {
    if (std::ranges::count(attributes, attribute.name) == 0) {
      reject(node, formatted("its attribute {} is not supported", in_quotes(attribute.name)));
    }
  }
}

void Nodes::require(const Node& node, std::string_view attribute, double wanted, double otherwise) const {
  if (const double value = node.number(attribute, otherwise); value != wanted) {
    reject(node, formatted("{} is {}, where only {} will do", attribute, value, wanted));
  }
}

void Nodes::reject(const Node& node, std::string_view why) const {
  refuse(SF_ERROR_UNSUPPORTED, storage_.file(), "node {} of type {} is not supported: {}",
         in_quotes(node.name.empty() ? node.output(0) : node.name), in_quotes(node.op), why);
}

void Nodes::reject_source(Value value, std::string_view wanted) const {
  if (const Node* node = producer(value)) reject(*node, formatted("expected {} in its place", wanted));
  refuse(SF_ERROR_UNSUPPORTED, storage_.file(), "the graph is not supported: expected {} in place of {}", wanted,
         in_quotes(value));
}

}  // namespace surefoot::onnx
