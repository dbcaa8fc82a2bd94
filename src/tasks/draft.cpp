#include "tasks/draft.h"

#include <algorithm>

namespace surefoot {

StepCosts step_costs_on(const Executor::Whereabouts& where) {
  // A CPU reads the weights once, so a further row costs its arithmetic, of which the first few hide behind the
  // reading. The fifth starts a second pass over each block. AVX-512 is priced as AVX-VNNI is, since
  // many processors multiply little faster with it. Arm's have not been timed.
  static constexpr std::array<double, kMaxDecodeRows> kVnni = {1, 1.15, 1.25, 1.3, 1.56, 1.74, 1.95, 2.1};
  static constexpr std::array<double, kMaxDecodeRows> kAvx2 = {1, 1.12, 1.28, 1.47, 1.9, 2.15, 2.4, 2.65};
  // Arm's dot products take three rows in a pass, and from the seventh unpack the weights first.
  static constexpr std::array<double, kMaxDecodeRows> kArmDot = {1, 1.3, 1.65, 2.3, 2.7, 3.1, 3.5, 3.8};
  static constexpr std::array<double, kMaxDecodeRows> kOtherCpu = {1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5};
  // A GPU multiplies up to four rows one by one, with the weights in its cache. More would go to the kernels of a
  // prompt, which round otherwise.
  static constexpr std::array<double, 4> kGpu = {1, 1.6, 2.1, 2.6};

  StepCosts costs = kOtherCpu;
  if (where.gpu_layers > 0) {
    costs = kGpu;
  } else if (where.device_id.starts_with("cpu:avx")) {
    costs = where.device_id == "cpu:avx2" ? kAvx2 : kVnni;
  } else if (where.device_id == "cpu:dotprod" || where.device_id == "cpu:i8mm") {
    costs = kArmDot;
  }
  return costs.first(std::min<size_t>(costs.size(), max_outputs_for(where.max_rows)));
}

Draft::Draft(StepCosts costs, size_t most, std::span<const Token> stop_tokens)
    : costs_(costs), most_(std::min(most, costs.size() - 1)), stop_tokens_(stop_tokens) {}

void Draft::add(Token token, double odds, double price) {
  spent_ += price;
  // The row of a stop token would give the token after the reply's end.
  if (std::ranges::find(stop_tokens_, token) != stop_tokens_.end()) most_ = tokens_.size();
  if (!has_room()) return;
  tokens_.push_back(token);
  all_right_ *= odds;
  yields_.at(tokens_.size()) = yields_.at(tokens_.size() - 1) + all_right_;
}

double Draft::prospect(double odds, double price) const {
  double best = 0;
  double all_right = all_right_;
  double yield = yields_.at(tokens_.size());
  double spent = spent_;
  for (size_t count = tokens_.size() + 1; count <= most_; ++count) {
    all_right *= odds;
    yield += all_right;
    spent += price;
    best = std::max(best, yield / (costs_[count] + spent));
  }
  return best;
}

size_t Draft::best_count() const {
  // The costs are estimates, so a gain that a small error would turn into a loss is left.
  constexpr double kLeastGain = 1.05;
  size_t best = 0;
  for (size_t count = 1; count <= tokens_.size(); ++count) {
    if (speed_with(count) > speed_with(best)) best = count;
  }
  return speed_with(best) > kLeastGain * speed_with(0) ? best : 0;
}

}  // namespace surefoot
