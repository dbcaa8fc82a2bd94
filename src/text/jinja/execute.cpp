// The evaluator's statements, and the macros and namespaces that they make.
#include <algorithm>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/evaluator.h"
#include "text/jinja/loop.h"
#include "text/jinja/printing.h"

namespace surefoot::jinja {
namespace {

ScopePointer inside(const ScopePointer& scope) { return make_metered<Scope>(scope); }

// The only value that a template can change.
class Namespace final : public Object {
 public:
  explicit Namespace(ScopePointer scope) : scope_(std::move(scope)) {}

  [[nodiscard]] std::string_view type_name() const override { return "a namespace"; }

  Value attribute(const Value& name) override {
    const Value* value = scope_->variables.find(name);
    return value != nullptr ? *value : Value::undefined(name);
  }

  void set(const Value& name, const Value& value) { scope_->variables.set(name, value); }

 private:
  ScopePointer scope_;
};

class Finisher {
 public:
  explicit Finisher(Loop& loop) : loop_(loop) {}
  ~Finisher() { loop_.finish(); }
  Finisher(const Finisher&) = delete;
  Finisher& operator=(const Finisher&) = delete;

 private:
  Loop& loop_;
};

}  // namespace

Evaluator::~Evaluator() {
  for (const ScopePointer& scope : retained_) scope->variables = {};
}

Text Evaluator::run(const Block& program, const Dictionary& variables) {
  const ScopePointer globals = inside(nullptr);
  for (const Builtin& function : global_functions()) {
    globals->variables.set(Value::markup(function.name),
                           make_function([&function](const Arguments& arguments) { return function({}, arguments); }));
  }
  globals->variables.set(Value::markup("namespace"),
                         make_function([this](const Arguments& arguments) { return make_namespace(arguments); }));
  const ScopePointer scope = inside(globals);
  scope->variables = variables;
  Text out;
  execute(program, scope, out);
  return out;
}

Evaluator::Flow Evaluator::execute(const Block& block, const ScopePointer& scope, Text& out) {
  const Descent descent;
  for (const Statement& statement : block) {
    if (const Flow flow = execute(statement, scope, out); flow != Flow::kNext) return flow;
  }
  return Flow::kNext;
}

Evaluator::Flow Evaluator::execute(const Statement& statement, const ScopePointer& scope, Text& out) {
  const std::vector<Expression>& expressions = statement.expressions;
  switch (statement.type) {
    case Statement::Type::kPrint:
      print(out, evaluate(expressions[0], scope));
      break;
    case Statement::Type::kIf:
      return execute_if(statement, scope, out);
    case Statement::Type::kFor:
      return execute_for(statement, scope, evaluate(expressions[1], scope), 0, out);
    case Statement::Type::kSet:
      assign(expressions[0], evaluate(expressions[1], scope), scope);
      break;
    case Statement::Type::kSetBlock:
    case Statement::Type::kFilter:
      return execute_capture(statement, scope, out);
    case Statement::Type::kWith:
      return execute_with(statement, scope, out);
    case Statement::Type::kMacro:
      assign(expressions[0], make_macro(statement, scope), scope);
      break;
    case Statement::Type::kCall:
      execute_call(statement, scope, out);
      break;
    case Statement::Type::kBreak:
      return Flow::kBreak;
    case Statement::Type::kContinue:
      return Flow::kContinue;
  }
  return Flow::kNext;
}

Evaluator::Flow Evaluator::execute_if(const Statement& statement, const ScopePointer& scope, Text& out) {
  for (size_t branch = 0; branch < statement.blocks.size(); ++branch) {
    if (branch == statement.expressions.size() || evaluate(statement.expressions[branch], scope).truth()) {
      return execute(statement.blocks[branch], scope, out);
    }
  }
  return Flow::kNext;
}

Evaluator::Flow Evaluator::execute_for(const Statement& statement, const ScopePointer& scope, const Value& items,
                                       int64_t level, Text& out) {
  const auto scope_with = [&](const Value& item) {
    ScopePointer inner = inside(scope);
    assign(statement.expressions[0], item, inner);
    return inner;
  };
  Loop::Hooks hooks;
  if (statement.expressions.size() > 2) {
    hooks.admits = [&](const Value& item) { return evaluate(statement.expressions[2], scope_with(item)).truth(); };
  }
  if (statement.is_recursive) {
    hooks.recurse = [&](const Value& inner_items) {
      Text text;
      execute_for(statement, scope, inner_items, level + 1, text);
      return Value(std::move(text));
    };
  }
  const auto loop = make_metered<Loop>(items, level, std::move(hooks));
  const Finisher finisher(*loop);
  const Value name = Value::markup("loop");
  // Jinja runs `else` unless some pass reached the end of the body.
  bool has_completed_a_pass = false;
  while (const std::optional<Value> item = loop->advance()) {
    const ScopePointer inner = scope_with(*item);
    inner->variables.set(name, Value(loop));
    const Flow flow = execute(statement.blocks[0], inner, out);
    if (flow == Flow::kBreak) break;
    if (flow == Flow::kNext) has_completed_a_pass = true;
  }
  if (has_completed_a_pass || statement.blocks.size() == 1) return Flow::kNext;
  return execute(statement.blocks[1], inside(scope), out);
}

Evaluator::Flow Evaluator::execute_capture(const Statement& statement, const ScopePointer& scope, Text& out) {
  const ScopePointer inner = inside(scope);
  Text text;
  if (const Flow flow = execute(statement.blocks[0], inner, text); flow != Flow::kNext) return flow;
  block_text_ = std::move(text);  // The innermost subject of the filters, and so the next thing evaluated.
  const Value result = evaluate(statement.expressions.back(), inner);
  if (statement.type == Statement::Type::kFilter) {
    out.append(result.as_text());
  } else {
    assign(statement.expressions[0], result, scope);
  }
  return Flow::kNext;
}

Evaluator::Flow Evaluator::execute_with(const Statement& statement, const ScopePointer& scope, Text& out) {
  const ScopePointer inner = inside(scope);
  for (size_t index = 0; index < statement.expressions.size(); index += 2) {
    assign(statement.expressions[index], evaluate(statement.expressions[index + 1], scope), inner);
  }
  return execute(statement.blocks[0], inner, out);
}

void Evaluator::execute_call(const Statement& statement, const ScopePointer& scope, Text& out) {
  const Descent descent;
  const Expression& call = statement.expressions[0];
  const Value callee = evaluate(call.operands[0], scope);
  Arguments arguments = evaluate_arguments(call, scope);
  arguments.named.set(Value::markup("caller"), make_macro(statement, scope));
  print(out, callee.as_object().call(arguments));
}

void Evaluator::assign(const Target& target, const Value& value, const ScopePointer& scope) {
  if (target.type == Expression::Type::kVariable) {
    scope->variables.set(target.value, value);
  } else if (target.type == Expression::Type::kTuple) {
    const Value items = unpack(value, target.operands.size());
    for (size_t index = 0; index < target.operands.size(); ++index) {
      assign(target.operands[index], items.as_list()[index], scope);
    }
  } else {
    const Value owner = evaluate(target.operands[0], scope);
    auto* space = owner.is(Kind::kObject) ? dynamic_cast<Namespace*>(&owner.as_object()) : nullptr;
    if (space == nullptr) owner.fail_as_not("a namespace");
    space->set(target.value, value);
  }
}

Value Evaluator::make_namespace(const Arguments& arguments) {
  const ScopePointer& scope = retained_.emplace_back(inside(nullptr));
  scope->variables = make_dictionary(arguments);
  return {make_metered<Namespace>(scope)};
}

Value Evaluator::make_macro(const Statement& definition, const ScopePointer& scope) {
  retained_.push_back(scope);
  return make_function([this, &definition, scope](const Arguments& arguments) {
    const ScopePointer inner = inside(scope);
    bind_parameters(definition, arguments, inner);
    Text text;
    execute(definition.blocks[0], inner, text);
    return Value(std::move(text));
  });
}

void Evaluator::bind_parameters(const Statement& definition, const Arguments& arguments, const ScopePointer& scope) {
  const std::vector<Parameter>& parameters = definition.parameters;
  const size_t by_position = std::min(parameters.size(), arguments.positional.size());
  Dictionary by_name;
  for (size_t index = 0; index < parameters.size(); ++index) {
    const auto& [name, fallback] = parameters[index];
    if (index < by_position) {
      scope->variables.set(name, arguments.positional[index]);
    } else if (const Value* named = arguments.named.find(name)) {
      by_name.set(name, {});
      scope->variables.set(name, *named);
    } else {
      scope->variables.set(name, fallback ? evaluate(*fallback, scope) : Value::undefined(name));
    }
  }
  if (definition.takes_caller) {
    const Value name = Value::markup("caller");
    const Value* caller = arguments.named.find(name);
    by_name.set(name, {});
    scope->variables.set(name, caller != nullptr ? *caller : Value::undefined(name));
  }

  List varargs(arguments.positional.begin() + static_cast<ptrdiff_t>(by_position), arguments.positional.end());
  Dictionary kwargs;
  for (const auto& [name, value] : arguments.named) {
    if (by_name.find(name) == nullptr) kwargs.set(name, value);
  }
  if ((!varargs.empty() && !definition.takes_varargs) || (!kwargs.empty() && !definition.takes_kwargs)) {
    fail(SF_ERROR_TEMPLATE, "a macro was given an argument that it does not take");
  }
  if (definition.takes_varargs) scope->variables.set(Value::markup("varargs"), {std::move(varargs), Kind::kTuple});
  if (definition.takes_kwargs) scope->variables.set(Value::markup("kwargs"), std::move(kwargs));
}

}  // namespace surefoot::jinja
