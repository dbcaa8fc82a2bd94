#include <gtest/gtest.h>

#include <numeric>

#include "base/library.h"
#include "devices/module.h"
#include "devices/worker/proxy.h"
#include "runtime/pipeline.h"
#include "support/support.h"

namespace surefoot {
namespace {

// The inputs take several windows, and the results several calls, which are cut in mid-row.
std::vector<float> long_result_from(Backend& backend) {
  constexpr uint32_t kColumns = 100'003;
  constexpr uint32_t kRows = 7;
  Graph graph;
  const ValueId x = graph.input("x", kColumns);
  const ValueId result = graph.gate("gate", x, x);
  graph.keep(result);
  const std::unique_ptr<Device> device = backend.open(0, {.threads = 1});
  const sfp_id program = device->compile(graph.view(), {.cache = SFP_NONE, .max_rows = kRows, .max_outputs = 1});

  std::vector<float> values(size_t{kRows} * kColumns);
  std::iota(values.begin(), values.end(), 100.0F);
  device->write(program, x, values);
  run_to_end(*device, program, {std::vector<int32_t>(kRows), {{.rows = kRows}}, {}, {0}}, {});
  device->read(program, result, values);
  return values;
}

TEST(Worker, CarriesWhatIsLargerThanItsSharedMemory) {
  for (const char* name : {"reference", "cpu-baseline"}) {
    const std::filesystem::path module = test::module_folder() / module_file_name(name);
    const std::vector<float> expected = long_result_from(*load_module(module));
    EXPECT_FLOAT_EQ(expected.back(), 700'120.0F * 700'120.0F) << name;
    EXPECT_TRUE(long_result_from(*worker::isolated_backend({module, {}, std::chrono::seconds(60)})) == expected)
        << name;
  }
}

}  // namespace
}  // namespace surefoot
