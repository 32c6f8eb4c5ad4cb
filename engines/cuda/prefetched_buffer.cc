#include "engines/cuda/prefetched_buffer.h"

#include "common/error.h"
#include "engines/cuda/cuda_input_buffer.h"
#include "engines/cuda/prefetch_order.h"
#include "engines/torch/tensors.h"
#include "gpu/cuda_device.h"
#include "gpu/cuda_memory.h"
#include "gpu/prefetcher.h"

namespace hogpen {
namespace {

class RowSource : public gpu::BatchSource {
 public:
  explicit RowSource(const InputBuffer& buffer) : buffer_(buffer), next_{buffer.spec()} {}

  std::optional<gpu::Batch> Next() override {
    const std::span<std::byte> rows = buffer_.bytes(next_.first(), next_.count());
    next_.Advance();
    return Borrow(rows.data(), {std::ssize(rows)}, at::dtype(at::kByte));
  }
  void Reset() override { next_ = PrefetchOrder(buffer_.spec()); }

 private:
  const InputBuffer& buffer_;
  PrefetchOrder next_;
};

// Under Pinning::kPersistent the base class has pinned the rows, which the prefetcher then copies
// as they are. Otherwise it pins each batch anew.
class PrefetchedBuffer : public CudaInputBuffer {
 public:
  PrefetchedBuffer(const InputBufferSpec& buffer, const EngineSpec& engine, std::mutex& set_up,
                   gpu::TorchDevice& device)
      : CudaInputBuffer(buffer, engine, set_up),
        next_{spec()},
        prefetcher_(device, std::make_unique<RowSource>(*this),
                    {.depth = buffer.prefetch.depth, .upload = {.source_keeps_still = true}}) {}

  // The caller does not say when it has submitted the last work that reads these rows, so they move
  // on to `staging`. A copy within the device costs a few percent of the one over the bus.
  const std::byte* Fetch(int64_t first, int count, std::byte* staging) const override {
    next_.Take(first, count);
    const std::optional<gpu::Batch> batch = prefetcher_.Next();
    if (!batch) throw RunError("a prefetched buffer was used after it had failed");
    gpu::StartCopy(staging, batch->tensor().const_data_ptr(), bytes(first, count).size(),
                   gpu::CurrentStream());
    return staging;
  }

 private:
  mutable PrefetchOrder next_;
  mutable gpu::Prefetcher prefetcher_;
};

}  // namespace

std::unique_ptr<InputBuffer> MakePrefetchedBuffer(const InputBufferSpec& spec,
                                                  const EngineSpec& engine, std::mutex& set_up,
                                                  gpu::TorchDevice& device) {
  return std::make_unique<PrefetchedBuffer>(spec, engine, set_up, device);
}

}  // namespace hogpen
