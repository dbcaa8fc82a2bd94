// How far a sound back end may stray from an op's exact result, element by element.
//
// Every rounding that the back end is allowed counts as independent noise, whose variance follows from the values that
// are rounded. So an outlier widens the tolerance of just the elements that it reaches. Noise in an op's inputs is
// carried to its result to first order, which gives the tolerance of a run of ops. Nothing here runs on a device.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "runtime/control.h"
#include "verify/matrix.h"

namespace surefoot::verification {

// The roundings that a back end may make besides those of F32 and of the KV cache's format.
struct Arithmetic {
  bool bytes = false;   // Activations that meet quantised weights have 8 bits, and a scale for up to 32 of them.
  bool halves = false;  // Steps of many rows multiply by matrices in F16, and sum up to 16 products so.
  bool words =
      false;  // Attention over frames rounds to 16-bit integers, scaled by lengths and by a page's largest weight.
};

Arithmetic arithmetic_of(const sfp_device_info& device);

// Exact values, and the variance of a back end's error in each. There is a variance for each of several *tracks*, which
// count the noise from different starting points and are worked out in one pass over the weights.
struct Estimate {
  Matrix values;
  std::vector<Matrix> variances;

  static Estimate exact(Matrix values, size_t tracks = 1);
};

// What an op reads, under plugin.h's names. The last row of each is a step of its own, and the others are one step.
// Frames are all of one step.
struct Operands {
  const Estimate* x = nullptr;
  const Estimate* y = nullptr;
  const Estimate* keys = nullptr;  // Attention: all the positions, of which the last are the queries' own.
  const Estimate* values = nullptr;
};

// Adds the op's own noise, and what its operands bring, to the variances of `result`, which holds its exact values.
void add_noise(const Graph& graph, const sfp_op& op, const Operands& operands, Arithmetic arithmetic,
               const Control& control, Estimate& result);

// The noise that a model's blocks leave in the rows that pass from each to the next. Carried through many layers
// element by element, it would grow without bound, since a trained model's errors largely cancel. So each block's noise
// is taken as a share of its row's energy, and the shares add up.
class Drift {
 public:
  // A block's result, and the variances that the block alone gives it.
  void add(const Matrix& values, const Matrix& variances);
  // For the latest result.
  [[nodiscard]] Matrix variances_of(const Matrix& values) const;

 private:
  std::vector<double> shares_;
};

// A run of ops gets more room than one op, as the errors that pass between its ops are not quite independent.
enum class Reach { kOneOp, kManyOps };

Matrix tolerances_from(Matrix variances, Reach reach);

}  // namespace surefoot::verification
