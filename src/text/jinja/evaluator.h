// Runs a parsed template once. Expressions are in evaluate.cpp and statements in execute.cpp.
#pragma once

#include <memory>

#include "text/jinja/syntax.h"

namespace surefoot::jinja {

// Each pass of a loop, call of a macro and block that is captured has its own. An `if` has none.
struct Scope {
  explicit Scope(std::shared_ptr<Scope> outer) : parent(std::move(outer)) {}

  std::shared_ptr<Scope> parent;
  Dictionary variables;
};
using ScopePointer = std::shared_ptr<Scope>;

// Use one only inside a Budget.
class Evaluator {
 public:
  Evaluator() = default;
  ~Evaluator();
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  Text run(const Block& program, const Dictionary& variables);

  // The line of the expression that was last at work.
  [[nodiscard]] int line() const { return line_; }

 private:
  enum class Flow { kNext, kBreak, kContinue };

  Value evaluate(const Expression& expression, const ScopePointer& scope);
  Value evaluate_collection(const Expression& expression, const ScopePointer& scope);
  Value evaluate_lookup(const Expression& expression, const ScopePointer& scope);
  Value evaluate_application(const Expression& expression, const ScopePointer& scope);
  Value evaluate_unary(const Expression& expression, const ScopePointer& scope);
  Value evaluate_arithmetic(const Expression& expression, const ScopePointer& scope);
  Value evaluate_comparison(const Expression& expression, const ScopePointer& scope);
  Value evaluate_logic(const Expression& expression, const ScopePointer& scope);
  Arguments evaluate_arguments(const Expression& call, const ScopePointer& scope);

  Flow execute(const Block& block, const ScopePointer& scope, Text& out);
  Flow execute(const Statement& statement, const ScopePointer& scope, Text& out);
  Flow execute_if(const Statement& statement, const ScopePointer& scope, Text& out);
  Flow execute_for(const Statement& statement, const ScopePointer& scope, const Value& items, int64_t level, Text& out);
  Flow execute_capture(const Statement& statement, const ScopePointer& scope, Text& out);
  Flow execute_with(const Statement& statement, const ScopePointer& scope, Text& out);
  void execute_call(const Statement& statement, const ScopePointer& scope, Text& out);
  void assign(const Target& target, const Value& value, const ScopePointer& scope);

  Value make_namespace(const Arguments& arguments);
  Value make_macro(const Statement& definition, const ScopePointer& scope);
  void bind_parameters(const Statement& definition, const Arguments& arguments, const ScopePointer& scope);

  // Only through a namespace or a macro can values refer to each other in a circle or an endless chain. Their scopes
  // are kept here and emptied one by one at the end, so that nothing leaks and no destructor recurses far.
  Vector<ScopePointer> retained_;
  Value block_text_;
  int line_ = 1;
};

}  // namespace surefoot::jinja
