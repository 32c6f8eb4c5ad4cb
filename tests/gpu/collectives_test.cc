// One card allows NCCL one rank. placement_test.py has two, over Gloo.
#include "engines/cuda/fused/collectives.h"

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engines/collective.h"
#include "gpu/cuda_memory.h"
#include "gpu/cuda_stream.h"

namespace hogpen::fused {
namespace {

class OnlyRank : public RankChannel {
 public:
  std::vector<std::string> GatherAlike(std::string_view mine) override {
    return {std::string(mine)};
  }
  std::span<float> floats() const override { return {}; }
  void Sum() override {}
};

TEST(CollectivesTest, ARankWithACardOfItsOwnSumsAndGathersOverNccl) {
  int cards = 0;
  if (cudaGetDeviceCount(&cards) != cudaSuccess || cards == 0) GTEST_SKIP() << "there is no GPU";
  setenv("NCCL_SOCKET_IFNAME", "lo", /*overwrite=*/1);
  OnlyRank channel;
  const std::unique_ptr<Collectives> ranks = JoinRanks(channel, 0, 0);
  ASSERT_STREQ(ranks->name(), "NCCL");

  const std::vector<float> sent = {1.5F, -2, 3};
  const size_t bytes = sent.size() * sizeof(float);
  const gpu::CudaStream stream(0);
  const gpu::DeviceMemory memory(bytes);
  gpu::CopyAndWait(memory.data(), sent.data(), bytes, stream.handle());
  ranks->Sum(reinterpret_cast<float*>(memory.data()), std::ssize(sent), stream.handle());
  ranks->Gather(memory.data(), bytes, stream.handle());
  std::vector<float> received(sent.size());
  gpu::CopyAndWait(received.data(), memory.data(), bytes, stream.handle());
  EXPECT_EQ(received, sent);
}

}  // namespace

}  // namespace hogpen::fused
