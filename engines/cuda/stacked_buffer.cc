#include "engines/cuda/stacked_buffer.h"

#include "engines/cuda/cuda_input_buffer.h"
#include "engines/cuda/stack_kernels.h"
#include "gpu/cuda_device.h"
#include "gpu/cuda_error.h"
#include "gpu/cuda_memory.h"

namespace hogpen {
namespace {

class StackedBuffer : public CudaInputBuffer {
 public:
  StackedBuffer(const InputBufferSpec& spec, const EngineSpec& engine, std::mutex& set_up)
      : CudaInputBuffer(spec, engine, set_up),
        input_(engine.model->architecture().input()),
        format_{static_cast<int>(input_.shape[0]), std::ssize(frame(0)), std::ssize(bytes(0))},
        device_stacks_(spec.stacks * input_.row_bytes()) {
    if (mapped() == nullptr) throw RunError("stacked frames need gpu.pinning=persistent");
    // One push loads the kernel, so that the first step need not.
    cudaStream_t stream = gpu::CurrentStream();
    PushFrames(mapped(), 1, format_, device_stacks_.data(), stream);
    gpu::Check(cudaMemsetAsync(device_stacks_.data(), 0, spec.stacks * input_.row_bytes(), stream),
               "clear the stacks of frames");
    gpu::Check(cudaStreamSynchronize(stream), "clear the stacks of frames");
  }

  // The kernel reads the host's rows itself: frames are small, and a copy before it would cost a
  // call and a hand-over between the GPU's engines.
  const std::byte* Fetch(int64_t first, int count, std::byte* /*staging*/) const override {
    std::byte* const stacks = device_stacks_.data() + (first % spec().stacks * input_.row_bytes());
    PushFrames(mapped() + (first * format_.row_bytes), count, format_, stacks,
               gpu::CurrentStream());
    return stacks;
  }

 private:
  const InputSpec& input_;
  StackFormat format_;
  gpu::DeviceMemory device_stacks_;
};

}  // namespace

std::unique_ptr<InputBuffer> MakeStackedBuffer(const InputBufferSpec& spec,
                                               const EngineSpec& engine, std::mutex& set_up) {
  return std::make_unique<StackedBuffer>(spec, engine, set_up);
}

}  // namespace hogpen
