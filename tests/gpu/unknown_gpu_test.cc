// A GPU that NVRTC does not know gets PTX, and a driver that cannot compile PTX says why.
#include <cuda_runtime_api.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "gpu/compiling/kernel_library.h"
#include "gpu/cuda_error.h"
#include "gpu/launch.h"

namespace hogpen::gpu {
namespace {

using testing::HasSubstr;

KernelSource Source() {
  return {.text = "extern \"C\" __global__ void answer(int* to) { *to = 42; }"};
}

TEST(UnknownGpuTest, GetsPtxForTheNewestArchitectureBeforeIt) {
  EXPECT_THAT(Compile(Source(), 120).code, testing::StartsWith("\177ELF"));
  EXPECT_THAT(Compile(Source(), 99).code, HasSubstr(".target sm_90"));
  EXPECT_THAT(Compile(Source(), 990).code, HasSubstr(".target sm_1"));
}

TEST(UnknownGpuTest, RunsThatPtx) {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) GTEST_SKIP();
  // No GPU is 8.1, so this is PTX for 8.0.
  const KernelLibrary library(Compile(Source(), 81).code);
  int* answer = nullptr;
  Check(cudaMallocManaged(reinterpret_cast<void**>(&answer), sizeof(int)), "allocate");
  LaunchKernel(library.Find("answer"), {.threads = 1}, static_cast<const void*>(&answer),
               sizeof(int*), nullptr);
  Check(cudaDeviceSynchronize(), "run");
  EXPECT_EQ(*answer, 42);
  cudaFree(answer);
}

TEST(UnknownGpuTest, ADriverThatIsOlderThanThePtxIsNamed) {
  EXPECT_THAT([] { Check(cudaErrorUnsupportedPtxVersion, "launch a kernel"); },
              testing::ThrowsMessage<RunError>(HasSubstr("update the NVIDIA driver")));
}

}  // namespace
}  // namespace hogpen::gpu
