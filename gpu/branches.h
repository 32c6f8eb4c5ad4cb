// Runs independent work side by side, on streams of its own. In a captured graph it is parallel
// branches. A member of a gang runs all of it in turn, as the other members fill the GPU.
#ifndef HOGPEN_GPU_BRANCHES_H_
#define HOGPEN_GPU_BRANCHES_H_

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <functional>

namespace hogpen::gpu {

class Branches {
 public:
  // For the current GPU.
  Branches();
  Branches(const Branches&) = delete;
  Branches& operator=(const Branches&) = delete;
  ~Branches();

  // Calls `start` with each index below `count`, and a stream for it. All of that work follows what
  // `stream` has so far, and comes before what it gets later.
  void Run(size_t count, const std::function<void(size_t, cudaStream_t)>& start,
           cudaStream_t stream) const;

  // Returns a stream whose work follows what `stream` has so far. Join has `stream` wait for all of
  // them.
  cudaStream_t Fork(cudaStream_t stream) const;
  void Join(cudaStream_t stream) const;

 private:
  std::array<cudaStream_t, 5> streams_{};
  cudaEvent_t event_ = nullptr;
  mutable size_t forks_ = 0;  // Since the last join.
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_BRANCHES_H_
