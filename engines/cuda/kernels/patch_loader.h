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
    y = (down * step) + shift;
    x = ((window - (down * patches.across.value())) * step) + shift;
  }

  int image;
  int y;
  int x;
};

// A column's place in any window.
struct Tap {
  __device__ Tap(const Patches& patches, int column) : column(column) {
    const int pixel = patches.kernel.value() == 1 ? 0 : patches.channels.Quotient(column);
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

// False where the value is a zero.
__device__ inline bool IsInImage(const Patches& patches, Window window, const Tap& tap) {
  const auto within = [](int place, int length) {
    return static_cast<unsigned>(place) < static_cast<unsigned>(length);
  };
  return tap.column < patches.columns &&
         ((patches.padding == 0 && !patches.backwards) ||
          (within(window.y + tap.y, patches.height) && within(window.x + tap.x, patches.width)));
}

// The window's part and the tap's are added last, as each stays the same over many loads.
template <typename T>
__device__ const T* PlaceOf(const Patches& patches, Window window, const Tap& tap) {
  const auto pixel = [&](int y, int x) {
    return ((y * patches.width) + x) * patches.channels.value();
  };
  return static_cast<const T*>(patches.values.data) + (window.image * patches.image_stride) +
         pixel(window.y, window.x) + (pixel(tap.y, tap.x) + tap.channel);
}

template <typename T>
__device__ __noinline__ void CopyUnaligned(std::byte* to, const Patches patches, Window window,
                                           int column, bool wanted) {
  constexpr int kCount = 16 / sizeof(T);
  Vector<T, kCount> chunk{};
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const Tap tap(patches, column + i);
    if (wanted && IsInImage(patches, window, tap))
      chunk.values[i] = *PlaceOf<T>(patches, window, tap);
  }
  *reinterpret_cast<Vector<T, kCount>*>(to) = chunk;
}

// Starts on 16 bytes of a window, which are zeros unless `wanted`.
template <typename T>
__device__ __forceinline__ void StartWindow(std::byte* to, const Patches& patches, const Tap& tap,
                                            Window window, bool wanted = true) {
  if (!patches.aligned()) return CopyUnaligned<T>(to, patches, window, tap.column, wanted);
  StartChunk(to, PlaceOf<T>(patches, window, tap), wanted && IsInImage(patches, window, tap));
}

// Has `use` take `count` stages in turn, while `fetch` works kStages - 1 ahead. Both get the number
// of the stage's memory, and `fetch` first gets that of the stage itself.
template <int kStages, typename Fetch, typename Use>
__device__ __forceinline__ void Pipeline(int count, const Fetch& fetch, const Use& use) {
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
