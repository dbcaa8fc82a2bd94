// The back ends that the conformance suite runs on: each CPU tier, and a GPU once for each set of kernel variants.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "devices/device.h"

namespace surefoot::test {

// Such as "cpu:avx2" or "vulkan_fp16". Not the reference.
std::vector<std::string> devices_under_test();
// Those of them that are tiers of the CPU.
std::vector<std::string> cpu_tiers();

// The only features that it uses for arithmetic.
uint32_t features_of(const std::string& subject);

// A CPU tier that the processor lacks is its twin. A GPU is number SUREFOOT_TEST_GPU, or else the first.
std::unique_ptr<Device> open_subject(const std::string& subject, sfp_device_options options);

// The same, but the cases of one test share a GPU's device: a real card takes a second to open one.
std::shared_ptr<Device> borrow_subject(const std::string& subject, uint32_t threads, uint64_t binding_limit);

// Its parameter is the subject. It skips one whose features the GPU lacks.
class Conformance : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;
};

}  // namespace surefoot::test
