// Kernels that are launched as one.
//
// Capture one at a time in a process, while no thread waits for the whole device.
#ifndef HOGPEN_GPU_CUDA_GRAPH_H_
#define HOGPEN_GPU_CUDA_GRAPH_H_

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>

namespace hogpen::gpu {

struct Tape;

class Graph {
 public:
  using Work = std::function<void(cudaStream_t)>;

  // Captures what `work` starts on `stream`, without running it.
  Graph(cudaStream_t stream, Work work);

  // On any stream of the same GPU. One that is being captured gets the work itself.
  void Launch(cudaStream_t stream) const;

 private:
  struct Destroy {
    void operator()(cudaGraph_t graph) const { cudaGraphDestroy(graph); }
    void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  };

  Work work_;
  std::shared_ptr<const Tape> tape_;  // For a member of a gang, in place of the next.
  std::unique_ptr<CUgraphExec_st, Destroy> executable_;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_CUDA_GRAPH_H_
