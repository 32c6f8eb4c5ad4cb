#include "engines/input_buffer.h"

#include <algorithm>

namespace hogpen {
namespace {

// So that a GPU can read every frame with its widest loads.
constexpr int64_t kFrameAlignment = 16;

int64_t FrameBytes(const InputSpec& input) { return input.row_bytes() / input.shape[0]; }

}  // namespace

int64_t InputBufferSpec::RowBytes(const InputSpec& input) const {
  if (stacks == 0) return input.row_bytes();
  return (FrameBytes(input) + kFrameAlignment) / kFrameAlignment * kFrameAlignment;
}

InputBuffer::InputBuffer(const InputBufferSpec& spec, const InputSpec& input)
    : spec_(spec),
      row_bytes_(spec.RowBytes(input)),
      input_bytes_(input.row_bytes()),
      frame_bytes_(FrameBytes(input)),
      storage_(spec.storage != nullptr
                   ? spec.storage
                   : own_memory_.emplace(spec.rows * row_bytes_).bytes().data()),
      stacks_(spec.stacks * input_bytes_) {}

std::span<const std::byte> InputBuffer::Take(int64_t first, int64_t count) {
  if (spec_.stacks == 0) return bytes(first, count);
  const std::span<std::byte> taken =
      std::span(stacks_).subspan(first % spec_.stacks * input_bytes_, count * input_bytes_);
  for (int64_t i = 0; i < count; ++i) {
    const std::span<std::byte> stack = taken.subspan(i * input_bytes_, input_bytes_);
    const bool start = bytes(first + i)[frame_bytes_] != std::byte{0};
    auto end = start ? stack.begin() : std::shift_left(stack.begin(), stack.end(), frame_bytes_);
    while (end != stack.end()) end = std::ranges::copy(frame(first + i), end).out;
  }
  return taken;
}

}  // namespace hogpen
