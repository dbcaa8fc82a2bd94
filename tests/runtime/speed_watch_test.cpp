#include "runtime/speed_watch.h"

#include <gtest/gtest.h>

namespace surefoot::test {
namespace {

TEST(SpeedWatch, HoldsAStepWithGuessesAgainstItsLike) {
  SpeedWatch watch;
  const auto collapses_at = [&](size_t rows, double seconds) {
    for (int step = 0; step < SpeedWatch::kSlowSteps; ++step) {
      watch.observe({.weight_bytes = 1000}, 0, rows, std::chrono::duration<double>(seconds));
    }
    return watch.has_collapsed();
  };
  EXPECT_FALSE(collapses_at(1, 0.05));
  EXPECT_FALSE(collapses_at(8, 0.35)) << "eight rows may take seven times as long as one";
  EXPECT_TRUE(collapses_at(8, 2.2));
  EXPECT_FALSE(collapses_at(1, 0.05));
  EXPECT_TRUE(collapses_at(2, 1)) << "a size that has not been seen is held against single rows";
}

}  // namespace
}  // namespace surefoot::test
