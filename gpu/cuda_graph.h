// A CUDA graph of LibTorch operators and kernels of our own.
//
// Capture one at a time in a process, while no thread waits for the whole device.
#ifndef HOGPEN_GPU_CUDA_GRAPH_H_
#define HOGPEN_GPU_CUDA_GRAPH_H_

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>

#include "gpu/cuda_device.h"

namespace hogpen::gpu {

class Graph {
 public:
  // Calls `work` twice with `stream` current: once for real, so that libraries can set themselves
  // up, and once to capture it. Its temporary tensors keep their memory until the graph is gone.
  //
  // cuBLAS has a workspace per stream. So `stream` outlives the graph, and is shared only by graphs
  // that never run at the same time.
  Graph(CudaStream& stream, const std::function<void()>& work);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // On any stream of the same GPU.
  void Launch(cudaStream_t stream) const;

 private:
  class Pool;
  struct Destroy {
    void operator()(cudaGraph_t graph) const { cudaGraphDestroy(graph); }
    void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  };

  std::unique_ptr<Pool> pool_;
  std::unique_ptr<CUgraphExec_st, Destroy> executable_;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_CUDA_GRAPH_H_
