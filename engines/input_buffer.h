// Host memory for rows of model input, which a task writes and its engine reads.
//
// The engine makes it, so that one on a GPU can pin it and keep a copy on the device.
#ifndef HOGPEN_ENGINES_INPUT_BUFFER_H_
#define HOGPEN_ENGINES_INPUT_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/process/shared_memory.h"
#include "models/graph/architecture.h"

namespace hogpen {

// What a device holds of a buffer. On a CPU all three are the same.
enum class Residence : uint8_t {
  kHost,      // Nothing: rows are copied whenever they are submitted.
  kKept,      // As kHost, but a predictor's copy stays there, for TrainingBatch::predicted.
  kResident,  // All of it, as of the last Upload(). Submitting copies nothing from the host.
};

// A promise that lets an engine on a GPU copy ahead: from the first submit on, the rows do not
// change, and are submitted `batch_rows` at a time, in order, round and round. The last may be
// short.
struct Prefetch {
  int depth = 0;  // Batches ahead; 0 makes no promise.
  int batch_rows = 0;
};

// `stacks` and `prefetch` are for Residence::kHost and for predictors, and exclude each other.
struct InputBufferSpec {
  int64_t rows = 1;
  Residence residence = Residence::kHost;
  // Above 0, the input's channels are a stack of frames, oldest first, and a row holds only the
  // newest. Submitting row r pushes it onto stack r % stacks, which the model then sees. Stacks
  // start as zeros, and one submit does not go past the last of them.
  int stacks = 0;
  Prefetch prefetch;
  // Page-aligned memory to use, which outlives the buffer. By default the buffer has its own.
  std::byte* storage = nullptr;
  bool training = false;   // Whether its rows are for a trainer alone.
  bool rewarding = false;  // Or for a predictor with PredictorSpec::rewarding.

  const InputSpec& InputOf(const Architecture& model) const {
    if (rewarding) return model.rewarding().input();
    return (training ? model.training() : model).input();
  }
  int64_t RowBytes(const InputSpec& input) const;
};

class InputBuffer {
 public:
  InputBuffer(const InputBufferSpec& spec, const InputSpec& input);
  InputBuffer(const InputBuffer&) = delete;
  InputBuffer& operator=(const InputBuffer&) = delete;
  virtual ~InputBuffer() = default;

  const InputBufferSpec& spec() const { return spec_; }

  // Rows lie end to end, each in PyTorch's layout, from a page boundary.
  std::span<std::byte> bytes(int64_t first, int64_t count = 1) const {
    return {storage_ + (first * row_bytes_), static_cast<size_t>(count * row_bytes_)};
  }
  // The same memory, for InputType::kFloat32.
  std::span<float> floats(int64_t first, int64_t count = 1) const {
    const std::span<std::byte> raw = bytes(first, count);
    return {reinterpret_cast<float*>(raw.data()), raw.size() / sizeof(float)};
  }

  // With stacks, a row is a frame and then a flag. A frame that starts an episode fills its stack.
  std::span<std::byte> frame(int64_t row) const { return bytes(row).first(frame_bytes_); }
  void SetEpisodeStart(int64_t row, bool start) const {
    bytes(row)[frame_bytes_] = std::byte{start};
  }

  // For an engine on a CPU: what the model is to see for these rows, which are being submitted.
  std::span<const std::byte> Take(int64_t first, int64_t count);

  // Copies a kResident buffer to the device, and blocks until that is done. Part of set-up.
  virtual void Upload() {}

 private:
  InputBufferSpec spec_;
  int64_t row_bytes_;
  int64_t input_bytes_;
  int64_t frame_bytes_;
  std::optional<SharedMemory> own_memory_;
  std::byte* storage_;
  std::vector<std::byte> stacks_;
};

// Consecutive rows of a buffer.
struct Rows {
  InputBuffer* buffer = nullptr;
  int64_t first = 0;
  int count = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_INPUT_BUFFER_H_
