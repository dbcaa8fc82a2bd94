// The stand-in must refuse what a card refuses, or passing through it would mean little.

#include <gtest/gtest.h>

#include <numeric>
#include <optional>

#include "gpu/cuda/common.h"
#include "gpu/cuda/driver.h"

namespace surefoot::gpu::cuda {
namespace {

using Words = std::vector<uint32_t>;

constexpr uint32_t kWords = 256;

// Runs whatever a test gives it, as each thread.
struct Scripted {
  static constexpr uint32_t kThreads = 64;

  using Shared = Array<Quad, kThreads>;
  using Script = void (*)(Pointer<uint32_t> words, Shared& shared);

  struct Arguments {
    Pointer<uint32_t> words;
    Script script;
  };

  static void run(const Arguments& arguments, Shared& shared) { arguments.script(arguments.words, shared); }
};

SUREFOOT_KERNEL(scripted, 1, Scripted)

void do_nothing(Pointer<uint32_t> /*words*/, Scripted::Shared& /*shared*/) {}

class StandIn : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    cuDevicePrimaryCtxRetain(&context_, 0);
    context_->failure = CUDA_SUCCESS;
    cuCtxPushCurrent(context_);
    cuStreamCreate(&stream_, 0);
    cuMemAlloc(&buffer_, kWords * sizeof(uint32_t));
    cuMemAllocHost(&pinned_, kWords * sizeof(uint32_t));
  }

  void TearDown() override {
    cuMemFreeHost(pinned_);
    cuMemFree(buffer_);
    cuStreamDestroy(stream_);
    cuCtxPopCurrent(&context_);
    cuDevicePrimaryCtxRelease(0);
  }

  CUresult launch(Scripted::Script script) {
    CUgraph graph = nullptr;
    if (const CUresult failure = cuGraphCreate(&graph, 0)) return failure;
    const auto add = [&](CUgraphNode& node, Scripted::Script own) {
      Scripted::Arguments arguments{{buffer_}, own};
      void* all = &arguments;
      CUDA_KERNEL_NODE_PARAMS kernel = config_;
      kernel.func = reinterpret_cast<CUfunction>(&stand_in::functions().at("scripted"));
      kernel.kernelParams = &all;
      return cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel);
    };
    CUgraphNode first = nullptr;
    CUgraphNode second = nullptr;
    if (has_forerunner_) add(first, do_nothing);
    CUresult result = add(second, script);
    if (edge_) result = cuGraphAddDependencies_v2(graph, &first, &second, &*edge_, 1);
    CUgraphExec ready = nullptr;
    if (result == CUDA_SUCCESS) result = cuGraphInstantiateWithFlags(&ready, graph, 0);
    if (result == CUDA_SUCCESS) result = cuGraphLaunch(ready, stream_);
    if (ready != nullptr) cuGraphExecDestroy(ready);
    cuGraphDestroy(graph);
    return result;
  }

  CUresult outcome_of(Scripted::Script script) {
    context_->failure = CUDA_SUCCESS;
    const CUresult launched = launch(script);
    return launched != CUDA_SUCCESS ? launched : cuStreamSynchronize(stream_);
  }

  Words words_after(Scripted::Script script) {
    EXPECT_EQ(launch(script), CUDA_SUCCESS);
    cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(pinned_), buffer_, kWords * sizeof(uint32_t), stream_);
    EXPECT_EQ(cuStreamSynchronize(stream_), CUDA_SUCCESS);
    return {static_cast<uint32_t*>(pinned_), static_cast<uint32_t*>(pinned_) + kWords};
  }

  CUcontext context_ = nullptr;
  CUdeviceptr buffer_ = 0;
  void* pinned_ = nullptr;
  CUstream stream_ = nullptr;
  CUDA_KERNEL_NODE_PARAMS config_{nullptr, 1, 1, 1, Scripted::kThreads, 1, 1};
  bool has_forerunner_ = false;          // Another kernel comes first in the graph.
  std::optional<CUgraphEdgeData> edge_;  // From that one.
};

TEST_F(StandIn, TheHostCannotTouchTheCardsMemory) {
  EXPECT_DEATH(*reinterpret_cast<volatile uint32_t*>(buffer_) = 1, "");
}

TEST_F(StandIn, AKernelCannotTouchTheHostsMemory) {
  const auto script = [](auto words, auto&) { Pointer<uint32_t>{reinterpret_cast<uint64_t>(&words)}[0] = 1; };
  EXPECT_EQ(outcome_of(script), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(StandIn, AnAccessMustBeInBoundsAndAligned) {
  EXPECT_EQ(outcome_of([](auto words, auto&) { as<Quad>(words)[thread()] = {}; }), CUDA_SUCCESS);
  EXPECT_EQ(outcome_of([](auto words, auto&) { words[kWords] = 0; }), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(outcome_of([](auto words, auto&) { as<Quad>(words + 2)[0] = {}; }), CUDA_ERROR_MISALIGNED_ADDRESS);
  EXPECT_EQ(outcome_of([](auto, auto& shared) { shared[thread() + 1] = {}; }), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(outcome_of([](auto, auto& shared) { shared.data()[thread() + 1] = {}; }), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(StandIn, AFaultEndsItsContext) {
  EXPECT_EQ(outcome_of([](auto words, auto&) { words[kWords] = 0; }), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(launch(do_nothing), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(StandIn, ALaunchMustKeepToTheLimits) {
  const CUDA_KERNEL_NODE_PARAMS sound = config_;
  for (const auto& [field, value] : {std::pair{&CUDA_KERNEL_NODE_PARAMS::gridDimX, 0U},
                                     {&CUDA_KERNEL_NODE_PARAMS::gridDimX, 1U << 31},
                                     {&CUDA_KERNEL_NODE_PARAMS::gridDimY, 65536U},
                                     {&CUDA_KERNEL_NODE_PARAMS::gridDimZ, 65536U},
                                     {&CUDA_KERNEL_NODE_PARAMS::blockDimX, 128U},
                                     {&CUDA_KERNEL_NODE_PARAMS::blockDimY, 17U},
                                     {&CUDA_KERNEL_NODE_PARAMS::sharedMemBytes, (47U << 10) + 1}}) {
    config_ = sound;
    config_.*field = value;
    EXPECT_EQ(outcome_of(do_nothing), CUDA_ERROR_INVALID_VALUE) << value;
  }
  config_.sharedMemBytes = 47 << 10;
  EXPECT_EQ(outcome_of(do_nothing), CUDA_SUCCESS);
}

TEST_F(StandIn, AllOfAWarpOrABlockMustMeet) {
  const auto some_shuffle = [](auto, auto&) {
    if (lane() < 16) exchange(0, 1);
  };
  const auto some_wait = [](auto, auto&) {
    if (warp() == 0) sync_block();
  };
  EXPECT_EQ(outcome_of(some_shuffle), CUDA_ERROR_ILLEGAL_INSTRUCTION);
  EXPECT_EQ(outcome_of(some_wait), CUDA_ERROR_ILLEGAL_INSTRUCTION);
}

template <bool kWaits>
void pass_across(Pointer<uint32_t> words, Scripted::Shared& shared) {
  shared[thread()][0] = thread();
  if (kWaits) sync_block();
  words[thread()] = shared[thread() ^ kLanes][0] ^ kLanes;
}

TEST_F(StandIn, AMissingBarrierGivesWrongResults) {
  Words expected(kWords, ~0U);
  std::iota(expected.begin(), expected.begin() + Scripted::kThreads, 0);
  EXPECT_EQ(words_after(pass_across<true>), expected);
  EXPECT_NE(words_after(pass_across<false>), expected);
}

TEST_F(StandIn, ACopyArrivesOnlyWhenItsBatchIsAwaited) {
  if (stand_in::settings().capabilities[0] < 80) GTEST_SKIP() << "this build's chip copies at once";
  const Words seen = words_after([](auto words, auto& shared) {
    if (thread() != 0) return;
    words[4] = 7;
    for (uint32_t i = 0; i < 2; ++i) {
      start_copy(shared.data() + i, as<const Quad>(words + 4));
      end_batch();
    }
    words[0] = shared[0][0];
    await_batches<1>();
    words[1] = shared[0][0];
    words[2] = shared[1][0];
  });
  EXPECT_EQ(Words(seen.begin(), seen.begin() + 3), (Words{~0U, 7, ~0U}));
}

TEST_F(StandIn, AGraphsNodesMustBeOrdered) {
  has_forerunner_ = true;
  EXPECT_EQ(outcome_of(do_nothing), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(StandIn, AKernelThatStartsEarlyMustWaitBeforeItTouchesMemory) {
  if (stand_in::settings().capabilities[0] < 90) GTEST_SKIP() << "this build's chip starts no kernel early";
  has_forerunner_ = true;
  edge_ = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  const auto waits = [](auto words, auto&) {
    await_earlier_kernels();
    words[0] = 1;
  };
  const auto hurries = [](auto words, auto&) {
    words[0] = 1;
    await_earlier_kernels();
  };
  EXPECT_EQ(outcome_of(waits), CUDA_SUCCESS);
  EXPECT_EQ(outcome_of(hurries), CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_EQ(outcome_of(do_nothing), CUDA_ERROR_LAUNCH_FAILED);
}

TEST_F(StandIn, NothingIsDoneBeforeItIsWaitedFor) {
  *static_cast<uint32_t*>(pinned_) = 0;
  cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(pinned_), buffer_, 4, stream_);
  EXPECT_EQ(cuStreamQuery(stream_), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(*static_cast<uint32_t*>(pinned_), 0);
  EXPECT_EQ(cuStreamQuery(stream_), CUDA_SUCCESS);
  EXPECT_EQ(*static_cast<uint32_t*>(pinned_), ~0U);
}

// Worked from the PTX ISA's section on mma.m16n8k16. Lane
// 9 has a6 and a7 at row 10, columns 10 and 11. Lane 21 has b2 and b3 at rows 10 and 11 of column 5. Lane 10 has c3 at
// row 10, column 5.
TEST_F(StandIn, FragmentsLieAsTheIsaSays) {
  if (stand_in::settings().capabilities[0] < 75) GTEST_SKIP() << "this build's chip has no tensor cores";
  const Words sums = words_after([](auto words, auto&) {
    Floats own = {};
    add_product(own, {{0, 0, 0, lane() == 9 ? halves_of(2, 3) : 0}}, 0, lane() == 21 ? halves_of(10, 100) : 0);
    as<Floats>(words)[thread()] = own;
  });
  Words expected(kWords);
  expected[(10 * 4) + 3] = expected[((kLanes + 10) * 4) + 3] = bits_of(320);
  EXPECT_EQ(sums, expected);
}

// Half c of the row that lane l names is 8l + c. Lane 6 gets columns 4 and 5 of row 1 of each matrix, or transposed
// rows 4 and 5 of column 1.
TEST_F(StandIn, MatricesAreLoadedAsTheIsaSays) {
  if (stand_in::settings().capabilities[0] < 75) GTEST_SKIP() << "this build's chip has no tensor cores";
  const Words loaded = words_after([](auto words, auto& shared) {
    for (uint32_t c = 0; c < 8; ++c) as<uint16_t>(shared.data())[(8 * thread()) + c] = (8 * lane()) + c;
    const auto load = warp() == 0 ? load_matrices : load_transposed_matrices;
    as<Quad>(words)[thread()] = load(shared.data() + thread());
  });
  for (uint32_t matrix = 0; matrix < 4; ++matrix) {
    EXPECT_EQ(loaded[(6 * 4) + matrix], (12 + (13 << 16)) + (matrix * 64 * 0x10001));
    EXPECT_EQ(loaded[((kLanes + 6) * 4) + matrix], (33 + (41 << 16)) + (matrix * 64 * 0x10001));
  }
}

}  // namespace
}  // namespace surefoot::gpu::cuda
