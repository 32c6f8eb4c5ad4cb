// Host memory for rows of model input, which a task writes and its engine reads.
//
// The engine makes it, so that one on a GPU can pin it and keep a copy on the device.
#ifndef HOGPEN_ENGINES_INPUT_BUFFER_H_
#define HOGPEN_ENGINES_INPUT_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/shared_memory.h"
#include "models/architecture.h"

namespace hogpen {

// What a device holds of a buffer. On a CPU all three are the same.
enum class Residence : uint8_t {
  kHost,      // Nothing: rows are copied whenever they are submitted.
  kKept,      // As kHost, but a predictor's copy stays there, for TrainingBatch::predicted.
  kResident,  // All of it, as of the last Upload(). Submitting copies nothing from the host.
};

struct InputBufferSpec {
  int64_t rows = 1;
  Residence residence = Residence::kHost;
};

class InputBuffer {
 public:
  InputBuffer(const InputBufferSpec& spec, const InputSpec& input)
      : spec_(spec), row_bytes_(input.row_bytes()), memory_(spec.rows * row_bytes_) {}
  InputBuffer(const InputBuffer&) = delete;
  InputBuffer& operator=(const InputBuffer&) = delete;
  virtual ~InputBuffer() = default;

  const InputBufferSpec& spec() const { return spec_; }

  // Rows lie end to end, each in PyTorch's layout, from a page boundary.
  std::span<std::byte> bytes(int64_t first, int64_t count = 1) const {
    return memory_.bytes().subspan(first * row_bytes_, count * row_bytes_);
  }
  // The same memory, for InputType::kFloat32.
  std::span<float> floats(int64_t first, int64_t count = 1) const {
    const std::span<std::byte> raw = bytes(first, count);
    return {reinterpret_cast<float*>(raw.data()), raw.size() / sizeof(float)};
  }

  // Copies a kResident buffer to the device, and blocks until that is done. Part of set-up.
  virtual void Upload() {}

 private:
  InputBufferSpec spec_;
  int64_t row_bytes_;
  SharedMemory memory_;
};

// Consecutive rows of a buffer.
struct Rows {
  InputBuffer* buffer = nullptr;
  int64_t first = 0;
  int count = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_INPUT_BUFFER_H_
