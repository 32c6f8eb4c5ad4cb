#include "engines/cuda/fused/ahead_buffer.h"

#include <vector>

#include "engines/cuda/cuda_input_buffer.h"
#include "engines/cuda/prefetch_order.h"
#include "gpu/cuda_stream.h"

namespace hogpen::fused {
namespace {

class AheadBuffer : public CudaInputBuffer {
 public:
  AheadBuffer(const InputBufferSpec& spec, const EngineSpec& engine, std::mutex& set_up)
      : CudaInputBuffer(spec, engine, set_up), wanted_(spec), copied_(spec), stream_(engine.gpu) {
    for (int i = 0; i <= spec.prefetch.depth; ++i) {
      slots_.push_back({gpu::DeviceMemory(bytes(0, spec.prefetch.batch_rows).size()),
                        gpu::MakeCudaEvent(engine.gpu, /*timed=*/false),
                        gpu::MakeCudaEvent(engine.gpu, /*timed=*/false)});
    }
  }

  // The caller does not say when it has submitted the last work that reads these rows, so they move
  // on to `staging`. A copy within the device costs a few percent of the one over the bus.
  const std::byte* Fetch(int64_t first, int count, std::byte* staging) const override {
    wanted_.Take(first, count);
    for (; started_ < taken_ + slots_.size(); ++started_, copied_.Advance()) {
      const Slot& slot = slots_[started_ % slots_.size()];
      const std::unique_ptr<gpu::Scope> scope = stream_.Enter();
      slot.emptied->HoldCurrentStream();
      StartUpload(slot.memory.data(), bytes(copied_.first(), copied_.count()));
      slot.filled->RecordOnCurrentStream();
    }
    const Slot& slot = slots_[taken_++ % slots_.size()];
    slot.filled->HoldCurrentStream();
    gpu::StartCopy(staging, slot.memory.data(), bytes(first, count).size(), gpu::CurrentStream());
    slot.emptied->RecordOnCurrentStream();
    return staging;
  }

 private:
  struct Slot {
    gpu::DeviceMemory memory;
    std::unique_ptr<gpu::Event> filled;
    std::unique_ptr<gpu::Event> emptied;
  };

  mutable PrefetchOrder wanted_;
  mutable PrefetchOrder copied_;
  mutable size_t started_ = 0;  // Batches.
  mutable size_t taken_ = 0;
  std::vector<Slot> slots_;
  mutable gpu::CudaStream stream_;  // Waits for its copies before the slots go.
};

}  // namespace

std::unique_ptr<InputBuffer> MakeAheadBuffer(const InputBufferSpec& spec, const EngineSpec& engine,
                                             std::mutex& set_up) {
  return std::make_unique<AheadBuffer>(spec, engine, set_up);
}

}  // namespace hogpen::fused
