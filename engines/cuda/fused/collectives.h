// Sums and gathers the device memory of several ranks, in the order of a stream.
//
// Every rank makes the same calls. They may block, so they cannot be captured in a graph.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_COLLECTIVES_H_
#define HOGPEN_ENGINES_CUDA_FUSED_COLLECTIVES_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "engines/collective.h"

namespace hogpen::fused {

class Collectives {
 public:
  Collectives() = default;
  Collectives(const Collectives&) = delete;
  Collectives& operator=(const Collectives&) = delete;
  virtual ~Collectives() = default;

  virtual const char* name() const = 0;
  virtual void Sum(float* values, int64_t count, cudaStream_t stream) = 0;
  // `all` has `bytes` for each rank, of which this one's are filled in.
  virtual void Gather(void* all, size_t bytes, cudaStream_t stream) = 0;
  // Ends calls that are under way on the GPU. No other may follow.
  virtual void Abandon() {}
};

// All ranks call it. It is NCCL if each has a card of its own and finds that library. Otherwise it
// copies to the host, where `channel` carries it.
std::unique_ptr<Collectives> JoinRanks(RankChannel& channel, int rank, int gpu);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_COLLECTIVES_H_
