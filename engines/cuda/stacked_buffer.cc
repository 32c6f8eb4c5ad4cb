#include "engines/cuda/stacked_buffer.h"

#include "engines/cuda/cuda_input_buffer.h"
#include "engines/cuda/kernels/stacks.h"
#include "gpu/cuda_error.h"
#include "gpu/cuda_memory.h"
#include "gpu/cuda_stream.h"

namespace hogpen {
namespace {

class StackedBuffer : public CudaInputBuffer {
 public:
  StackedBuffer(const InputBufferSpec& spec, const EngineSpec& engine, std::mutex& set_up)
      : CudaInputBuffer(spec, engine, set_up),
        input_(engine.model->architecture().input()),
        format_{static_cast<int>(input_.shape[0]), std::ssize(frame(0)), std::ssize(bytes(0))},
        newest_(spec.stacks * format_.row_bytes),
        device_stacks_(spec.stacks * input_.row_bytes()) {
    if (mapped() == nullptr) throw RunError("stacked frames need gpu.pinning=persistent");
    // One push loads the kernel, so that the first step need not.
    cudaStream_t stream = gpu::CurrentStream();
    Push(0, 1);
    gpu::Check(cudaMemsetAsync(device_stacks_.data(), 0, spec.stacks * input_.row_bytes(), stream),
               "clear the stacks of frames");
    gpu::Check(cudaStreamSynchronize(stream), "clear the stacks of frames");
  }

  const std::byte* Fetch(int64_t first, int count, std::byte* /*staging*/) const override {
    return Push(first, count);
  }

 private:
  // A kernel could read the host's rows itself, but would keep the GPU's cores from the model's
  // kernels while it waited for the bus.
  std::byte* Push(int64_t first, int count) const {
    const int64_t stack = first % spec().stacks;
    std::byte* const newest = newest_.data() + (stack * format_.row_bytes);
    std::byte* const stacks = device_stacks_.data() + (stack * input_.row_bytes());
    const std::span<std::byte> rows = bytes(first, count);
    gpu::StartCopy(newest, rows.data(), rows.size(), gpu::CurrentStream());
    fused::PushFrames({newest, format_, stacks}, count, gpu::CurrentStream());
    return stacks;
  }

  const InputSpec& input_;
  fused::StackFormat format_;
  gpu::DeviceMemory newest_;  // A row for each stack.
  gpu::DeviceMemory device_stacks_;
};

}  // namespace

std::unique_ptr<InputBuffer> MakeStackedBuffer(const InputBufferSpec& spec,
                                               const EngineSpec& engine, std::mutex& set_up) {
  return std::make_unique<StackedBuffer>(spec, engine, set_up);
}

}  // namespace hogpen
