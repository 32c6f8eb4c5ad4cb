#include "gpu/cuda_graph.h"

#include <ATen/cuda/MemPool.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include "gpu/cuda_error.h"

namespace hogpen::gpu {

namespace allocator = c10::cuda::CUDACachingAllocator;

// A part of LibTorch's allocator that serves one stream until it is sealed, and nobody afterwards.
// at::cuda::CUDAGraph has one too, but also ties each graph to the process's random generator,
// without a lock.
class Graph::Pool {
 public:
  explicit Pool(const CudaStream& stream) : gpu_(static_cast<c10::DeviceIndex>(stream.gpu())) {
    allocator::beginAllocateToPool(
        gpu_, id_, [handle = stream.handle()](cudaStream_t other) { return other == handle; });
  }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    if (!sealed_) Seal();
    allocator::releasePool(gpu_, id_);
  }

  void Seal() {
    allocator::endAllocateToPool(gpu_, id_);
    sealed_ = true;
  }

 private:
  c10::DeviceIndex gpu_;
  c10::MempoolId_t id_ = at::cuda::MemPool::graph_pool_handle(/*is_user_created=*/false);
  bool sealed_ = false;
};

Graph::Graph(CudaStream& stream, const std::function<void()>& work) {
  const std::unique_ptr<Scope> scope = stream.Enter();
  work();
  Check(cudaStreamSynchronize(stream.handle()), "warm a CUDA graph up");
  // The warm-up's temporaries are cached for this stream, which will not ask for them again.
  allocator::emptyCache();

  pool_ = std::make_unique<Pool>(stream);
  Check(cudaStreamBeginCapture(stream.handle(), cudaStreamCaptureModeThreadLocal),
        "start capturing a CUDA graph");
  const auto end_capture = [&] {
    cudaGraph_t captured = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream.handle(), &captured);
    return std::pair(status, std::unique_ptr<CUgraph_st, Destroy>(captured));
  };
  try {
    work();
  } catch (...) {
    end_capture();
    throw;
  }
  const auto [status, graph] = end_capture();
  Check(status, "capture a CUDA graph");
  pool_->Seal();

  cudaGraphExec_t executable = nullptr;
  Check(cudaGraphInstantiate(&executable, graph.get(), 0), "instantiate a CUDA graph");
  executable_.reset(executable);
  Check(cudaGraphUpload(executable, stream.handle()), "upload a CUDA graph");
  Check(cudaStreamSynchronize(stream.handle()), "upload a CUDA graph");
}

Graph::~Graph() = default;

void Graph::Launch(cudaStream_t stream) const {
  Check(cudaGraphLaunch(executable_.get(), stream), "launch a CUDA graph");
}

}  // namespace hogpen::gpu
