#include "engines/cuda/cuda_input_buffer.h"

#include <algorithm>

#include "gpu/cuda_stream.h"

namespace hogpen {

CudaInputBuffer::CudaInputBuffer(const InputBufferSpec& spec, const EngineSpec& engine,
                                 std::mutex& set_up)
    : InputBuffer(spec, spec.InputOf(engine.model->architecture())),
      gpu_(engine.gpu),
      set_up_(set_up) {
  if (spec.residence != Residence::kHost) device_copy_.emplace(bytes(0, spec.rows).size());
  if (spec.residence != Residence::kResident && engine.pinning == Pinning::kPersistent) {
    registration_.emplace(bytes(0, spec.rows));
  }
}

void CudaInputBuffer::Upload() {
  if (spec().residence != Residence::kResident) return;
  const std::scoped_lock lock(set_up_);
  const gpu::DeviceScope device(gpu_);
  const std::span<std::byte> all = bytes(0, spec().rows);
  gpu::CopyAndWait(device_copy_->data(), all.data(), all.size(), gpu::CurrentStream());
}

const std::byte* CudaInputBuffer::Fetch(int64_t first, int count, std::byte* staging) const {
  const std::span<std::byte> rows = bytes(first, count);
  std::byte* const to = device_copy_ ? device_copy_->data() + bytes(0, first).size() : staging;
  if (spec().residence != Residence::kResident) StartUpload(to, rows);
  return to;
}

void CudaInputBuffer::StartUpload(std::byte* to, std::span<const std::byte> rows) const {
  gpu::StartCopy(to, rows.data(), rows.size(), gpu::CurrentStream());
}

const std::byte* CudaInputBuffer::DeviceCopy(const TrainingBatch& batch) const {
  const bool current = spec().residence == Residence::kResident ||
                       (spec().residence == Residence::kKept && batch.predicted);
  return current ? device_copy_->data() : nullptr;
}

void CudaInputBuffer::Collect(const TrainingBatch& batch, std::byte* to) const {
  for (const int32_t row : batch.rows) to = std::ranges::copy(bytes(RowOf(row)), to).out;
}

}  // namespace hogpen
