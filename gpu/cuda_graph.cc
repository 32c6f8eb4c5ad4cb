#include "gpu/cuda_graph.h"

#include <utility>

#include "gpu/cuda_error.h"
#include "gpu/gang_member.h"

namespace hogpen::gpu {

Graph::Graph(cudaStream_t stream, Work work) : work_(std::move(work)) {
  if (GangMember* const member = GangMember::Entered()) {
    tape_ = member->Record([&] { work_(stream); }, stream);
    return;
  }
  Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed),
        "start capturing a CUDA graph");
  const auto end_capture = [&] {
    cudaGraph_t captured = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &captured);
    return std::pair(status, std::unique_ptr<CUgraph_st, Destroy>(captured));
  };
  try {
    work_(stream);
  } catch (...) {
    end_capture();
    throw;
  }
  const auto [status, graph] = end_capture();
  Check(status, "capture a CUDA graph");

  cudaGraphExec_t executable = nullptr;
  Check(cudaGraphInstantiate(&executable, graph.get(), 0), "instantiate a CUDA graph");
  executable_.reset(executable);
  Check(cudaGraphUpload(executable, stream), "upload a CUDA graph");
  Check(cudaStreamSynchronize(stream), "upload a CUDA graph");
}

void Graph::Launch(cudaStream_t stream) const {
  if (tape_ != nullptr) return GangMember::Recording()->Play(tape_);
  cudaStreamCaptureStatus status{};
  Check(cudaStreamIsCapturing(stream, &status), "launch a CUDA graph");
  if (status != cudaStreamCaptureStatusNone) return work_(stream);
  Check(cudaGraphLaunch(executable_.get(), stream), "launch a CUDA graph");
}

}  // namespace hogpen::gpu
