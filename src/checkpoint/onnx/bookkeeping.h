// The subgraphs that work out lengths, positions and masks, or copy heads. Surefoot's attention needs none of them, but
// stands in for them only if they compute what the model builder's do. Each call refuses any other, naming the node.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "checkpoint/onnx/genai_config.h"
#include "checkpoint/onnx/nodes.h"

namespace surefoot::onnx {

class Bookkeeping {
 public:
  // Both must outlive this.
  Bookkeeping(Nodes& nodes, const GenAiConfig& genai) : nodes_(nodes), genai_(genai) {}

  // The two lengths that GroupQueryAttention takes.
  void expect_last_position(Value value);
  void expect_total_length(Value value);
  // Returns what is added to all positions once any has reached that number, or 0 where they are used as they are.
  uint32_t expect_positions(Value value);
  // Returns the total length past which `value` is true.
  uint32_t expect_length_test(Value value);
  void expect_causal_mask(Value value);
  // Keys or values that are appended to their cache, whose heads are then repeated for each query head. Returns them.
  Value expect_repeated_heads(Value value, Value past, Value present);

  // The builder may prepare positions that nothing then uses.
  void pass_over_idle_positions();

 private:
  using Names = std::initializer_list<std::pair<Value, std::string_view>>;

  struct Formula {
    std::string text;
    std::vector<const Node*> owners;  // Of each letter.
  };

  void spell(Value value, const Node* user, Names names, int depth, Formula& formula);
  void expect(Value value, std::initializer_list<std::string> forms, std::string_view wanted, Names names = {});
  uint32_t length_input(const Node& node);

  Nodes& nodes_;
  const GenAiConfig& genai_;
};

}  // namespace surefoot::onnx
