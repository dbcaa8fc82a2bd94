// A subgraph is spelled as a formula, such as "Gather(Shape(mask),1)", and compared with the formulas that are known.
// Names, casts and the ranks of constants do not show in one, and neither does the sharing of common parts.

#include "checkpoint/onnx/bookkeeping.h"

#include <algorithm>

#include "checkpoint/bad_file.h"
#include "checkpoint/settings.h"

namespace surefoot::onnx {
namespace {

// Both are several times what the largest known formula needs, and end the walk of a graph that has a circle.
constexpr size_t kLongestFormula = 16384;
constexpr int kDeepestFormula = 64;

std::string spelled_numbers(const std::vector<double>& numbers) {
  std::string text;
  for (const double number : numbers) {
    if (!text.empty()) text += ' ';
    // A mask has the lowest number of its type, and a slice to the end the highest.
    text += number <= -65504 ? "lowest" : number >= 0x1p62 ? "highest" : formatted("{}", number);
  }
  return text;
}

std::string dimension(std::string_view of, int axis) { return formatted("Gather(Shape({}),{})", of, axis); }
std::string listed(std::string_view number) { return formatted("Unsqueeze({},0)", number); }

// PyTorch's `expand`, in which -1 keeps a dimension.
std::string expanded(std::string_view value, std::string_view shape) {
  const std::string ones = formatted("ConstantOfShape(Shape({}),value=1)", shape);
  return formatted("Expand({0},Where(Equal({1},Mul({2},-1)),{2},{1}))", value, shape, ones);
}

std::string reshaped_positions() { return formatted("Reshape(positions,Concat(-1,{}))", listed(dimension("ids", 1))); }

}  // namespace

void Bookkeeping::spell(Value value, const Node* user, Names names, int depth, Formula& formula) {
  const auto write = [&](std::string_view text, const Node* owner) {
    formula.text += text.substr(0, kLongestFormula);
    formula.owners.resize(formula.text.size(), owner);
  };
  if (depth > kDeepestFormula || formula.text.size() > kLongestFormula) return write("?", user);
  const Names inputs = {
      {genai_.ids, "ids"}, {genai_.mask, "mask"}, {genai_.positions, "positions"}, {genai_.caches[0].past_key, "past"}};
  for (const Names& known : {names, inputs}) {
    for (const auto& [edge, name] : known) {
      if (edge == value) return write(name, user);
    }
  }
  const Node* node = nodes_.producer(value);
  if (node == nullptr) return write(spelled_numbers(nodes_.numbers(value)), user);
  nodes_.recognise(*node);
  if (node->op == "Cast") return spell(node->input(0), node, names, depth + 1, formula);

  write(node->op, node);
  for (size_t index = 0; index < node->inputs.size() && formula.text.size() <= kLongestFormula; ++index) {
    write(index == 0 ? "(" : ",", node);
    spell(node->inputs[index], node, names, depth + 1, formula);
  }
  for (const Attribute& attribute : node->attributes) {
    if (formula.text.size() > kLongestFormula) break;
    std::vector<double> numbers = attribute.numbers;
    if (attribute.name == "value") {
      const Constant constant = parse_constant(attribute.message, nodes_.storage().file());
      numbers = nodes_.storage().read(constant, 0, std::min<uint64_t>(constant.elements, 2));
    }
    const std::string text = spelled_numbers(numbers);
    if (attribute.name != "keepdims" && text != "0") write(formatted(",{}={}", attribute.name, text), node);
  }
  write(")", node);
}

void Bookkeeping::expect(Value value, std::initializer_list<std::string> forms, std::string_view wanted, Names names) {
  Formula formula;
  spell(value, nullptr, names, 0, formula);
  size_t alike = 0;
  for (const std::string& form : forms) {
    if (form == formula.text) return;
    alike = std::max<size_t>(alike, std::ranges::mismatch(form, formula.text).in1 - form.begin());
  }
  if (alike >= formula.owners.size() || formula.owners[alike] == nullptr) nodes_.reject_source(value, wanted);
  nodes_.reject(*formula.owners[alike], formatted("it is not how the model builder works out {}", wanted));
}

uint32_t Bookkeeping::length_input(const Node& node) {
  return static_cast<uint32_t>(std::clamp<double>(nodes_.positive_input(node, 1), 1, kMaxContext));
}

void Bookkeeping::expect_last_position(Value value) {
  expect(value, {"Sub(ReduceSum(mask,1),1)"}, "the last position");
}

// A mask that keeps its size, for the sake of captured graphs, has its ones counted.
void Bookkeeping::expect_total_length(Value value) {
  expect(value, {dimension("mask", 1), "ReduceMax(ReduceSum(mask,1))", "ReduceMax(ReduceSum(mask,1),0)"},
         "the total length");
}

uint32_t Bookkeeping::expect_positions(Value value) {
  const Node* sum = nodes_.producer(value);
  if (sum != nullptr && sum->op == "Cast") sum = nodes_.producer(sum->input(0));
  const Node* product = sum != nullptr && sum->op == "Add" ? nodes_.producer(sum->input(0)) : nullptr;
  if (product == nullptr || product->op != "Mul") {
    expect(value, {"positions", reshaped_positions()}, "the positions");
    return 0;
  }
  const uint32_t shift = length_input(*product);
  expect(value, {formatted("Add(Mul(GreaterOrEqual(ReduceMax(positions),{0}),{0}),positions)", shift)},
         "the positions");
  return shift;
}

uint32_t Bookkeeping::expect_length_test(Value value) {
  const Node& test = nodes_.expect(value, "Greater", "a test of the total length");
  expect_total_length(test.input(0));
  return length_input(test);
}

void Bookkeeping::expect_causal_mask(Value value) {
  const std::string rows = dimension("ids", 1);
  const auto shape = [&](std::string_view batch, std::string_view columns) {
    return formatted("Concat({},1,{},{})", listed(dimension(batch, 0)), listed(rows), listed(columns));
  };
  const std::string square = formatted("ConstantOfShape(Concat({0},{0}),value=lowest)", listed(rows));
  const std::string side = formatted("Squeeze(Slice(Shape({}),-1,highest,0),0)", square);
  const std::string triangle = formatted(
      "Where(Less(Range(0,{0},1),Reshape(Add(Range(0,{0},1),1),Concat({1},1))),0,{2})", side, listed(side), square);
  const std::string future = expanded(formatted("Unsqueeze({},1)", listed(triangle)),
                                      shape("ids", formatted("Add({},{})", rows, dimension("past", 2))));
  const std::string padding =
      formatted("Sub(1,{})", expanded("Unsqueeze(Unsqueeze(mask,1),2)", shape("mask", dimension("mask", 1))));
  const std::string mask = formatted("Add(Where({0},lowest,{0}),{1})", padding, future);

  // Each head has a copy, which the first builders made with a Concat.
  const uint32_t heads = genai_.decoder.heads;
  const Node* copies = nodes_.find(value, "Concat");
  if (copies == nullptr) return expect(value, {formatted("Tile({},1 {} 1 1)", mask, heads)}, "the causal mask");
  nodes_.require(*copies, "axis", 1, 0);
  if (copies->inputs != std::vector(heads, copies->input(0))) {
    nodes_.reject(*copies, "it does not copy one mask for each head");
  }
  expect(copies->input(0), {mask}, "the causal mask");
}

Value Bookkeeping::expect_repeated_heads(Value value, Value past, Value present) {
  constexpr std::string_view kWanted = "the repeated heads of the KV cache";
  const DecoderConfig& config = genai_.decoder;
  const Node& transpose = nodes_.expect(nodes_.expect(present, "Concat", kWanted).input(1), "Transpose", kWanted);
  const Value fresh = nodes_.expect(transpose.input(0), "Reshape", kWanted).input(0);
  expect(present, {formatted("Concat(cache,Transpose(Reshape(fresh,0 0 {} -1),perm=0 2 1 3),axis=2)", config.kv_heads)},
         kWanted, {{past, "cache"}, {fresh, "fresh"}});

  const auto size = [](int axis) { return listed(dimension("all", axis)); };
  const uint32_t copies = config.heads / config.kv_heads;
  const std::string repeated = expanded(
      "Unsqueeze(all,2)", formatted("Reshape(Concat({},{},{},{},{}),-1)", size(0), size(1), copies, size(2), size(3)));
  expect(value,
         {formatted("Reshape(Transpose(Reshape({},Concat({},Mul({},{}),{},{})),perm=0 2 1 3),0 0 {})", repeated,
                    size(0), size(1), copies, size(2), size(3), config.heads * config.head_size)},
         kWanted, {{present, "all"}});
  return fresh;
}

void Bookkeeping::pass_over_idle_positions() {
  for (const Node* node : nodes_.unrecognised()) {
    if (node->op == "Reshape" && node->input(0) == genai_.positions) expect_positions(node->output(0));
  }
}

}  // namespace surefoot::onnx
