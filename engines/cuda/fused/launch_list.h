// The kernels of one pass, in as few launches as their order allows.
//
// A small kernel takes little more than its launch does. So small products that do not depend on
// each other share one, and so do whole chains of operations on short rows.
//
// A job depends on those before it that wrote a tensor which it reads or adds to. So no job may
// overwrite what an earlier one has read, and a tensor goes by the address of its first value.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_LAUNCH_LIST_H_
#define HOGPEN_ENGINES_CUDA_FUSED_LAUNCH_LIST_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <utility>
#include <variant>
#include <vector>

#include "engines/cuda/kernels/gathering.h"
#include "engines/cuda/kernels/gemm.h"
#include "engines/cuda/kernels/pointwise.h"
#include "engines/cuda/kernels/weight_gemm.h"
#include "gpu/device_arena.h"

namespace hogpen::fused {

class LaunchList {
 public:
  using Launch = std::function<void(cudaStream_t)>;
  // Places in a row of a result, each with one of a source.
  using Links = std::vector<std::pair<int64_t, int64_t>>;

  LaunchList(int rows, gpu::DeviceArena& arena) : rows_(rows), arena_(arena) {}

  // Nothing is moved past this, so it is free of the rules above.
  void Add(Launch launch);
  // All products are of one type.
  void Add(const Gemm& gemm);
  void Add(const WeightGemm& gemm);
  void Add(const Pointwise& operation);
  // `links` are what its lists hold.
  void Add(const Gathering& gathering, const Links& links);
  // After the last job.
  void Arrange();

  void Start(cudaStream_t stream) const;

 private:
  using Steps = std::vector<ValueStep>;
  struct Job {
    Launch alone;
    std::variant<std::monostate, Gemm, WeightGemm, Steps> shared;
    const void* result = nullptr;
    std::vector<size_t> readers;
    int awaited = 0;  // Earlier jobs that have no launch yet, or -1 once it has one.
    int height = 0;   // The longest chain of jobs that wait for it.
  };

  bool Short(int64_t values) const;
  void Add(Job job, const std::vector<const void*>& reads);
  // Takes the jobs that wait for nothing, and that `wanted` agrees to.
  void Take(const std::function<bool(const Job&)>& wanted);
  template <typename Kind>
  std::vector<Kind> TakeAll();
  Launch TakeProgram();
  Launch TakeWith(const Job& job);

  int rows_;
  gpu::DeviceArena& arena_;
  std::vector<Job> jobs_;  // Since the last of launches_.
  std::vector<Launch> launches_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_LAUNCH_LIST_H_
