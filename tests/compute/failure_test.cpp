// Calls on a device that fails, at each point where it can. The mock takes the place of the module `reference`.

#include <gtest/gtest.h>

#include <cstring>
#include <optional>

#include "compute/ops.h"
#include "failing_module.h"
#include "support/support.h"

namespace surefoot::test {
namespace {

using compute::Array;
using compute::Context;
using Values = std::vector<float>;

const Values kStart = {1, 2, 3, 4, 5, 6};
const Values kOnce = {3, 6, 9, 20, 25, 30};

std::byte* memory_of(Values& values) { return reinterpret_cast<std::byte*>(values.data()); }

Shape matrix_shape(size_t rows, size_t columns) { return compute::checked_shape(std::array{rows, columns}); }

Values values_of(const Array& array) {
  Values values(array.shape().elements());
  array.context()->read(array, std::as_writable_bytes(std::span(values)));
  return values;
}

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

enum class Home { kDevice, kWrapped, kWrappedTwice };

// x *= factors, where the result goes to x itself or to a second tensor over the same memory.
struct Scaling {
  Values memory = kStart;
  Values factor_memory = {3, 5};
  Array x;
  Array twin;
  Array factors;
  Array& out;

  Scaling(const std::shared_ptr<Context>& context, Home home)
      : x(context, matrix_shape(2, 3), Format::kF32, home == Home::kDevice ? nullptr : memory_of(memory)),
        twin(context, matrix_shape(2, 3), Format::kF32, memory_of(memory)),
        factors(context, matrix_shape(2, 1), Format::kF32, memory_of(factor_memory)),
        out(home == Home::kWrappedTwice ? twin : x) {
    context->write(x, std::as_bytes(std::span(kStart)));
  }

  void apply() { compute::binary(SFP_BINARY_MULTIPLY, x, factors, {}, out); }
};

class ComputeFailure : public testing::Test {
 protected:
  ComputeFailure() : mock_(copy_modules()), fault_(*reinterpret_cast<GetFault>(mock_.symbol("get_fault"))()) {
    fault_ = {.real = reinterpret_cast<sfp_entry_point>(real_.symbol("sfp_get_backend"))()};
  }

  std::shared_ptr<Context> open(bool strict) {
    const auto record = [](void* events, const sf_event* event) {
      if (std::strcmp(event->kind, "fallback") != 0) return;
      static_cast<std::vector<std::string>*>(events)->push_back(formatted("{}: {}", event->code, event->reason));
    };
    fallbacks_.clear();
    const DeviceRequest request{.order = "reference", .strict = strict, .threads = 2, .module_folder = folder_.path()};
    return std::make_shared<Context>(request, Events{record, &fallbacks_});
  }

  // Calls `check(scaling)` with the device set to fail at its first call, then at its second, and so on to its last.
  template <typename Check>
  void at_each_call(bool strict, Home home, sf_status status, Check check) {
    const int calls = [&] {
      Scaling scaling(open(strict), home);
      fault_.calls_left = 100;
      scaling.apply();
      return 100 - std::exchange(fault_.calls_left, -1);
    }();
    ASSERT_GE(calls, 6);
    for (int call = 0; call < calls; ++call) {
      SCOPED_TRACE(formatted("home {}, failing at call {}", static_cast<int>(home), call));
      Scaling scaling(open(strict), home);
      fault_.calls_left = call;
      fault_.status = status;
      check(scaling);
      ASSERT_EQ(fault_.calls_left, -1);
    }
  }

  ScratchFolder folder_;
  Library real_{module_folder() / module_file_name("cpu-baseline")};
  Library mock_;
  Fault& fault_;
  std::vector<std::string> fallbacks_;

 private:
  std::filesystem::path copy_modules() {
    for (const char* name : {"cpu-avx512", "cpu-avxvnni", "cpu-avx2", "cpu-i8mm", "cpu-dotprod", "cpu-baseline"}) {
      std::filesystem::create_symlink(module_folder() / module_file_name(name),
                                      folder_.path() / module_file_name(name));
    }
    std::filesystem::path mock = folder_.path() / module_file_name("reference");
    std::filesystem::create_symlink(SUREFOOT_FAILING_MODULE, mock);
    return mock;
  }
};

TEST_F(ComputeFailure, AFailedCallInPlaceChangesNothingAndCanBeRepeated) {
  for (const Home home : {Home::kDevice, Home::kWrapped, Home::kWrappedTwice}) {
    at_each_call(true, home, SF_ERROR_OUT_OF_MEMORY, [&](Scaling& scaling) {
      EXPECT_EQ(error_of(SF_ERROR_OUT_OF_MEMORY, [&] { scaling.apply(); }),
                "reference cannot run multiply of F32 [2, 3] and F32 [2, 1]: the mock says no");
      EXPECT_EQ(values_of(scaling.x), kStart);
      scaling.apply();
      EXPECT_EQ(values_of(scaling.x), kOnce);
      EXPECT_TRUE(fallbacks_.empty());
    });
  }
}

TEST_F(ComputeFailure, TheEventCallbackMayFreeATensor) {
  std::optional<Array> spare;
  const auto free_spare = [](void* array, const sf_event*) { static_cast<std::optional<Array>*>(array)->reset(); };
  const DeviceRequest request{.order = "reference", .threads = 2, .module_folder = folder_.path()};
  Scaling scaling(std::make_shared<Context>(request, Events{free_spare, &spare}), Home::kDevice);
  spare.emplace(scaling.x.context(), matrix_shape(1, 1), Format::kF32, nullptr);
  fault_.calls_left = 0;
  fault_.status = SF_ERROR_OUT_OF_MEMORY;
  scaling.apply();
  EXPECT_FALSE(spare.has_value());
  EXPECT_EQ(values_of(scaling.x), kOnce);
}

TEST_F(ComputeFailure, TheCpuAppliesAFailedCallOnce) {
  for (const Home home : {Home::kDevice, Home::kWrapped, Home::kWrappedTwice}) {
    at_each_call(false, home, SF_ERROR_OUT_OF_MEMORY, [&](Scaling& scaling) {
      scaling.apply();
      EXPECT_EQ(values_of(scaling.x), kOnce);
      scaling.apply();  // On the device again, from the CPU's result.
      EXPECT_EQ(values_of(scaling.x), Values({9, 18, 27, 100, 125, 150}));
      ASSERT_EQ(fallbacks_.size(), 1U);
      EXPECT_TRUE(fallbacks_[0].starts_with("out_of_memory: using cpu:")) << fallbacks_[0];
    });
  }
}

TEST_F(ComputeFailure, WrappedMemoryOutlivesALostDevice) {
  at_each_call(false, Home::kWrapped, SF_ERROR_DEVICE, [&](Scaling& scaling) {
    scaling.apply();
    EXPECT_EQ(scaling.memory, kOnce);
    const int compiled = fault_.compiled;
    compute::softmax(scaling.x, scaling.x);
    EXPECT_EQ(fault_.compiled, compiled);
    ASSERT_EQ(fallbacks_.size(), 2U);
    EXPECT_TRUE(fallbacks_[0].starts_with("device_failed: ")) << fallbacks_[0];
    EXPECT_TRUE(mentions(fallbacks_[1], "it failed earlier: the mock says no")) << fallbacks_[1];
  });
}

TEST_F(ComputeFailure, ValuesOnALostDeviceAreAnErrorUntilWrittenAgain) {
  at_each_call(false, Home::kDevice, SF_ERROR_DEVICE, [&](Scaling& scaling) {
    EXPECT_TRUE(mentions(error_of(SF_ERROR_DEVICE, [&] { scaling.apply(); }), "F32 [2, 3] were lost"));
    EXPECT_TRUE(mentions(error_of(SF_ERROR_DEVICE, [&] { values_of(scaling.x); }), "write them again"));
    scaling.x.context()->write(scaling.x, std::as_bytes(std::span(kStart)));
    scaling.apply();
    EXPECT_EQ(values_of(scaling.x), kOnce);
  });
}

TEST_F(ComputeFailure, AnOpThatTheDeviceLacksIsNamedWithItsShapesAndTheReason) {
  Scaling strict(open(true), Home::kDevice);
  Scaling lenient(open(false), Home::kDevice);
  fault_.refuses_ops = true;
  const std::string reason = "reference cannot run multiply of F32 [2, 3] and F32 [2, 1]: the mock says no";
  EXPECT_EQ(error_of(SF_ERROR_UNSUPPORTED, [&] { strict.apply(); }), reason);
  EXPECT_EQ(values_of(strict.x), kStart);
  lenient.apply();
  EXPECT_EQ(values_of(lenient.x), kOnce);
  ASSERT_EQ(fallbacks_.size(), 1U);
  EXPECT_TRUE(fallbacks_[0].starts_with("unsupported_op: ") && fallbacks_[0].ends_with(reason)) << fallbacks_[0];
}

TEST_F(ComputeFailure, ATensorThatDoesNotFitIsKeptByTheCpu) {
  fault_.status = SF_ERROR_OUT_OF_MEMORY;
  const std::string reason = "reference cannot hold a tensor of F16 [4, 5]: the mock says no";
  const auto make = [&](bool strict) {
    const auto context = open(strict);
    fault_.calls_left = 0;
    const Array array(context, matrix_shape(4, 5), Format::kF16);
  };
  EXPECT_EQ(error_of(SF_ERROR_OUT_OF_MEMORY, [&] { make(true); }), reason);
  make(false);
  ASSERT_EQ(fallbacks_.size(), 1U);
  EXPECT_TRUE(fallbacks_[0].ends_with(reason)) << fallbacks_[0];
}

TEST_F(ComputeFailure, RepeatedCallsReuseTheirProgramsAndFreedTensorsLeaveNothing) {
  const auto context = open(true);
  {
    Scaling scaling(context, Home::kDevice);
    for (int i = 0; i < 10; ++i) scaling.apply();
    EXPECT_EQ(fault_.compiled, 2);  // From the buffer to the spare, and back.
    EXPECT_EQ(fault_.tensors, 3);
    for (int i = 0; i < 300; ++i) {
      const sfp_post_op shift{SFP_POST_AFFINE, 1, static_cast<float>(i)};
      compute::binary(SFP_BINARY_ADD, scaling.x, scaling.factors, {&shift, 1}, scaling.twin);
    }
    EXPECT_EQ(fault_.programs, 256);
  }
  EXPECT_EQ(fault_.programs, 0);
  EXPECT_EQ(fault_.tensors, 0);
}

}  // namespace
}  // namespace surefoot::test
