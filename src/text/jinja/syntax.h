// A parsed template. Nothing here changes during a render.
#pragma once

#include <optional>
#include <vector>

#include "text/jinja/operators.h"
#include "text/jinja/value.h"

namespace surefoot::jinja {

// A run of operators of one precedence is one node, so that a long `a + b + ...` is not a deep tree.
struct Expression {
  enum class Type {
    kConstant,     // `value`.
    kVariable,     // `value` is the name.
    kList,         // The operands.
    kTuple,        // The operands.
    kDictionary,   // Keys and values in turn.
    kAttribute,    // Subject; `value` is the name.
    kItem,         // Subject, key.
    kSlice,        // Subject, start, stop, step.
    kCall,         // Callee, arguments.
    kFilter,       // Subject, arguments; `value` is the name.
    kTest,         // Subject, arguments; `value` is the name.
    kNamed,        // An argument; `value` is its name.
    kSpread,       // An argument after `*`.
    kSpreadNamed,  // An argument after `**`.
    kNot,
    kNegative,
    kPositive,
    kArithmetic,  // One more operand than `operators`.
    kComparison,  // One more operand than `operators`.
    kAnd,
    kOr,
    kConditional,  // Result, condition, and perhaps the alternative.
    kBlockText,    // The subject of the filters of a `set` or `filter` block.
  };

  Type type = Type::kConstant;
  int line = 0;
  int height = 1;
  Value value;
  std::vector<Expression> operands;
  std::vector<Operator> operators;
};

struct Statement;
using Block = std::vector<Statement>;

// What is assigned to: a variable, a tuple of targets or the attribute of a namespace.
using Target = Expression;

struct Parameter {
  Value name;
  std::optional<Expression> fallback;
};

struct Statement {
  enum class Type {
    kPrint,     // Expressions: what to print.
    kIf,        // A condition for each block, but for the `else` block.
    kFor,       // Expressions: target, items, and perhaps a condition. Blocks: body, `else`.
    kSet,       // Expressions: target, value.
    kSetBlock,  // Expressions: target, filters. One block.
    kFilter,    // Expressions: filters. One block.
    kWith,      // Expressions: targets and values in turn. One block.
    kMacro,     // Expressions: target. Parameters and one block.
    kCall,      // Expressions: the call. Parameters and one block, which are those of `caller`.
    kBreak,
    kContinue,
  };

  Type type = Type::kPrint;
  std::vector<Expression> expressions;
  std::vector<Block> blocks;
  std::vector<Parameter> parameters;
  bool is_recursive = false;  // Of a loop.
  // A macro takes further arguments only if its body mentions `varargs`, `kwargs` or `caller`.
  bool takes_varargs = false;
  bool takes_kwargs = false;
  bool takes_caller = false;
};

}  // namespace surefoot::jinja
