#include "engines/cuda/fused/collectives.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/error.h"
#include "gpu/compiling/nvidia_library.h"
#include "gpu/cuda_error.h"
#include "gpu/cuda_memory.h"

namespace hogpen::fused {
namespace {

class HostCollectives : public Collectives {
 public:
  HostCollectives(RankChannel& channel, int rank) : channel_(channel), rank_(rank) {}

  const char* name() const override { return "Gloo"; }

  void Sum(float* values, int64_t count, cudaStream_t stream) override {
    const size_t bytes = count * sizeof(float);
    const std::span<float> floats = channel_.floats();
    // The channel's own sum is of a whole model's worth.
    if (2 * count > std::ssize(floats) && count <= std::ssize(floats)) {
      gpu::CopyAndWait(floats.data(), values, bytes, stream);
      channel_.Sum();
      return gpu::CopyAndWait(values, floats.data(), bytes, stream);
    }
    std::vector<float> sums(count);
    std::vector<float> each(count);
    for (const std::string& message : Exchange(values, bytes, stream)) {
      std::memcpy(each.data(), message.data(), bytes);
      std::ranges::transform(sums, each, sums.begin(), std::plus());
    }
    gpu::CopyAndWait(values, sums.data(), bytes, stream);
  }

  void Gather(void* all, size_t bytes, cudaStream_t stream) override {
    std::string joined;
    for (const std::string& message :
         Exchange(static_cast<char*>(all) + (rank_ * bytes), bytes, stream))
      joined += message;
    gpu::CopyAndWait(all, joined.data(), joined.size(), stream);
  }

 private:
  std::vector<std::string> Exchange(const void* own, size_t bytes, cudaStream_t stream) const {
    std::string message(bytes, '\0');
    gpu::CopyAndWait(message.data(), own, bytes, stream);
    return channel_.GatherAlike(message);
  }

  RankChannel& channel_;
  int rank_;
};

// CUDA's toolkit has no nccl.h, so this spells out the little that it needs of NCCL 2's interface.
class NcclCollectives : public Collectives {
 public:
  NcclCollectives(void* library, RankChannel& channel, int rank) : library_(library), rank_(rank) {
    std::array<char, 128> id{};
    if (rank == 0) Call("ncclGetUniqueId", &id);
    const std::vector<std::string> ids = channel.GatherAlike({id.data(), id.size()});
    std::ranges::copy(ids[0], id.begin());
    Call("ncclCommInitRank", &group_, static_cast<int>(ids.size()), id, rank);
  }
  ~NcclCollectives() override { NcclCollectives::Abandon(); }

  const char* name() const override { return "NCCL"; }

  void Sum(float* values, int64_t count, cudaStream_t stream) override {
    Call("ncclAllReduce", values, values, static_cast<size_t>(count), kFloat32, kSum, group_,
         stream);
  }

  void Gather(void* all, size_t bytes, cudaStream_t stream) override {
    Call("ncclAllGather", static_cast<char*>(all) + (rank_ * bytes), all, bytes, kUint8, group_,
         stream);
  }

  void Abandon() override {
    if (group_ != nullptr) Find<int, void*>("ncclCommAbort")(std::exchange(group_, nullptr));
  }

 private:
  static constexpr int kUint8 = 1;
  static constexpr int kFloat32 = 7;
  static constexpr int kSum = 0;

  template <typename Result, typename... Arguments>
  auto Find(const char* function) const -> Result (*)(Arguments...) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library_, function));
  }

  template <typename... Arguments>
  void Call(const char* function, Arguments... arguments) const {
    if (const int status = Find<int, Arguments...>(function)(arguments...); status != 0) {
      throw RunError(fmt::format("{} failed: {}; NCCL_DEBUG=WARN says more", function,
                                 Find<const char*, int>("ncclGetErrorString")(status)));
    }
  }

  void* library_;
  int rank_;
  void* group_ = nullptr;
};

}  // namespace

std::unique_ptr<Collectives> JoinRanks(RankChannel& channel, int rank, int gpu) {
  cudaDeviceProp card{};
  gpu::Check(cudaGetDeviceProperties(&card, gpu), "identify the GPU");
  const std::vector<std::string> cards =
      channel.GatherAlike({card.uuid.bytes, sizeof(card.uuid.bytes)});
  void* const library = std::set(cards.begin(), cards.end()).size() == cards.size()
                            ? gpu::LoadNvidiaLibrary("libnccl.so.2", "nvidia.nccl")
                            : nullptr;
  if (std::ranges::count(channel.GatherAlike(library != nullptr ? "y" : "n"), "n") > 0)
    return std::make_unique<HostCollectives>(channel, rank);
  return std::make_unique<NcclCollectives>(library, channel, rank);
}

}  // namespace hogpen::fused
