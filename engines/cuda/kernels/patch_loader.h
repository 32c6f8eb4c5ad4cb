// Copies Patches into shared memory, 16 bytes at a time.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_PATCH_LOADER_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_PATCH_LOADER_H_

#include <cstddef>
#include <cstdint>

#include "engines/cuda/kernels/patches.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {

// A row's window, by the corner that its taps count from.
struct Window {
  Window() = default;
  __device__ Window(const Patches& patches, int row) : image(patches.windows.Quotient(row)) {
    const int window = row - (image * patches.windows.value());
    const int down = patches.across.Quotient(window);
    const int step = patches.step.value();
    const int shift = patches.backwards ? patches.padding : -patches.padding;
    y = static_cast<int16_t>((down * step) + shift);
    x = static_cast<int16_t>(((window - (down * patches.across.value())) * step) + shift);
    if (row >= patches.rows) image = -1;
  }

  int image;
  int16_t y;
  int16_t x;
};

// A column's place in any window.
struct Tap {
  __device__ Tap(const Patches& patches, int column) : column(column) {
    const int pixel = patches.channels.Quotient(column);
    channel = column - (pixel * patches.channels.value());
    y = patches.kernel.Quotient(pixel);
    x = pixel - (y * patches.kernel.value());
    if (patches.backwards) y = -y, x = -x;
  }

  int column;
  int y;
  int x;
  int channel;
};

// Negative where the value is a zero.
__device__ inline int64_t IndexOf(const Patches& patches, Window window, const Tap& tap) {
  const int y = window.y + tap.y;
  const int x = window.x + tap.x;
  const bool inside = (window.image | y | x) >= 0 && tap.column < patches.columns;
  if (!inside || y >= patches.height || x >= patches.width) return -1;
  return (window.image * patches.image_stride) +
         ((((y * patches.width) + x) * patches.channels.value()) + tap.channel);
}

template <typename T>
__device__ __noinline__ void CopyUnaligned(std::byte* to, const Patches& patches, Window window,
                                           int column) {
  constexpr int kCount = 16 / sizeof(T);
  Vector<T, kCount> chunk{};
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const int64_t index = IndexOf(patches, window, Tap(patches, column + i));
    if (index >= 0) chunk.values[i] = static_cast<const T*>(patches.values.data)[index];
  }
  *reinterpret_cast<Vector<T, kCount>*>(to) = chunk;
}

// Starts on the same 16 bytes of kCount windows, which go `stride` bytes apart.
template <typename T, int kCount, typename WindowAt>
__device__ void StartChunks(std::byte* to, int stride, const Patches& patches, const Tap& tap,
                            const WindowAt& window_at) {
  if (patches.aligned()) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const int64_t index = IndexOf(patches, window_at(i), tap);
      StartChunk(to + (i * stride),
                 static_cast<const T*>(patches.values.data) + (index < 0 ? 0 : index), index >= 0);
    }
  } else {
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      CopyUnaligned<T>(to + (i * stride), patches, window_at(i), tap.column);
  }
}

// Has `use` take `count` stages in turn, while `fetch` works kStages - 1 ahead. Both get the number
// of the stage and that of its memory.
template <int kStages, typename Fetch, typename Use>
__device__ void Pipeline(int count, const Fetch& fetch, const Use& use) {
#pragma unroll 1
  for (int stage = 1 - kStages; stage < count; ++stage) {
    if (stage >= 0) {
      AwaitChunkGroups<kStages - 2>();
      __syncthreads();
    }
    const int ahead = stage + kStages - 1;
    if (ahead < count) fetch(ahead, ahead % kStages);
    EndChunkGroup();
    if (stage >= 0) use(stage % kStages);
  }
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_PATCH_LOADER_H_
