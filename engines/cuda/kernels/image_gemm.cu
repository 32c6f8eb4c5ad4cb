#include <algorithm>

#include "engines/cuda/kernels/image_gemm.h"
#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/patch_loader.h"
#include "engines/cuda/kernels/tiles.h"

namespace hogpen::fused {
namespace {

constexpr int kWarps = kThreads / kWarp;
constexpr int kTall = 2;
constexpr int kWide = 2;

// In bytes of shared memory: the weights, the place in a window of each 16 bytes, and the image.
struct Places {
  HOGPEN_ANY_DEVICE explicit Places(const Gemm& gemm)
      : chunks(static_cast<int>(Gemm::WeightStride(gemm.left.columns) * 2 / 16)),
        weight_stride(16 * (chunks + 1)),
        pixel_stride(16 * ((gemm.left.channels.value() / 8) | 1)),
        taps(16 * kWide * weight_stride),
        image(taps + (4 * chunks)),
        end(image + (gemm.left.height * gemm.left.width * pixel_stride)) {}

  int chunks;
  int weight_stride;
  int pixel_stride;
  int taps;
  int image;
  int end;
};

template <typename Stored>
__device__ void ReadImage(const ImageGemm& job, const Places& places, const Stored* row) {
  constexpr int kAtOnce = sizeof(Stored) == 1 ? 8 : 4;
  const Feed& feed = job.feed;
  const int chunks = feed.size / 8;
  for (int first = static_cast<int>(threadIdx.x); first < chunks; first += kAtOnce * kThreads) {
    Vector<int32_t, 2> sources[kAtOnce];
    Vector<Stored, 4> runs[kAtOnce][2] = {};
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i)
      sources[i] = reinterpret_cast<const Vector<int32_t, 2>*>(
          feed.sources)[Least(first + (i * kThreads), chunks - 1)];
#pragma unroll
    for (int i = 0; i < 2 * kAtOnce; ++i) {
      if (const int source = sources[i / 2].values[i % 2]; source >= 0)
        runs[i / 2][i % 2] = *reinterpret_cast<const Vector<Stored, 4>*>(row + source);
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const int place = first + (i * kThreads);
      const int plane = job.pixels.Quotient(place);
      const int pixel = place - (plane * job.pixels.value());
      const auto seen = [&](int index) {
        return ToFloat(runs[i][index / 4].values[index % 4]) * feed.scaling.scale;
      };
      Chunk chunk;
#pragma unroll
      for (int k = 0; k < 4; ++k) chunk.values[k] = TwoBfloat16(seen(2 * k), seen((2 * k) + 1));
      if (place >= chunks) break;
      *reinterpret_cast<Chunk*>(SharedMemory() + places.image + (pixel * places.pixel_stride) +
                                (16 * plane)) = chunk;
    }
  }
}

// The blocks take turns at the rows. The grid is (rows, 32 outputs).
template <typename Stored>
__device__ __forceinline__ void ImageKernel(const ImageGemm& job) {
  const Gemm& gemm = job.gemm;
  const Patches& left = gemm.left;
  const Places places(gemm);
  const int first = static_cast<int>(blockIdx.y * 16 * kWide);
  int* const taps = reinterpret_cast<int*>(SharedMemory() + places.taps);
  for (int chunk = Lane(); chunk < places.chunks; chunk += kWarp) {
    for (int row = WarpIndex(); row < 16 * kWide; row += kWarps) {
      StartChunk(SharedMemory() + (row * places.weight_stride) + (16 * chunk),
                 static_cast<const Chunk*>(gemm.weights) + ((first + row) * places.chunks) + chunk,
                 first + row < gemm.outputs);
    }
    // Beyond the window the weights are zeros.
    const Tap tap(left, 8 * chunk < left.columns ? 8 * chunk : 0);
    if (WarpIndex() == 0)
      taps[chunk] = (((tap.y * left.width) + tap.x) * places.pixel_stride) + (2 * tap.channel);
  }
  EndChunkGroup();
  const int windows = left.windows.value();
  float bias[2 * kWide][2];
#pragma unroll
  for (int i = 0; i < 4 * kWide; ++i) {
    const int column = first + (i / 2 * 8) + (Lane() % 4 * 2) + (i % 2);
    bias[i / 2][i % 2] = gemm.bias != nullptr && column < gemm.outputs ? gemm.bias[column] : 0;
  }

  for (int row = static_cast<int>(blockIdx.x); row < job.rows.count;
       row += static_cast<int>(gridDim.x)) {
    __syncthreads();
    ReadImage(job, places, reinterpret_cast<const Stored*>(job.rows[row] + job.feed.offset));
    AwaitChunkGroups<0>();
    __syncthreads();
    auto* const results = static_cast<uint32_t*>(
        gemm.result.From((job.rows.first + int64_t{row}) * windows * gemm.outputs).data);
    for (int top = WarpIndex() * kTall * 16; top < windows; top += kWarps * kTall * 16) {
      const std::byte* corners[kTall];
      Tiles<kTall, kWide> sums;
#pragma unroll
      for (int i = 0; i < kTall; ++i) {
        const Window window(left, Least(top + (16 * i) + FragmentRow<kLeft>(), windows - 1));
        corners[i] = SharedMemory() + places.image +
                     (((window.y * left.width) + window.x) * places.pixel_stride);
#pragma unroll
        for (int k = 0; k < 8 * kWide; ++k)
          sums.tiles[i][k / 8].sums[k / 4 % 2][k % 4] = bias[k / 4][k % 2];
      }
#pragma unroll 4
      for (int chunk = 0; chunk < places.chunks; chunk += 2) {
        const int tap = taps[chunk + FragmentChunk<kLeft>()];
        sums.Add(
            [&](int i) {
              uint32_t words[4];
              LoadMatrices(words, corners[i] + tap);
              return Fragment<Bfloat16>(words);
            },
            [&](int j) {
              return LoadFragment<Bfloat16, kRight>(
                  SharedMemory() + (16 * j * places.weight_stride) + (16 * chunk),
                  places.weight_stride);
            });
      }
      sums.ForEachPair(top, first, [&](int window, int column, float a, float b) {
        if (window >= windows || column >= gemm.outputs) return;
        results[((window * gemm.outputs) + column) / 2] =
            gemm.activation.kind == Activation::kRelu ? TwoRectified(a, b) : TwoBfloat16(a, b);
      });
    }
  }
}

}  // namespace

bool ImageGemm::Suits() const {
  constexpr int kLeastWindows = 8 * kTall * 16;
  const Patches& left = gemm.left;
  return left.values.bf16 && gemm.result.bf16 && gemm.outputs % 2 == 0 &&
         gemm.activation.kind <= Activation::kRelu && feed.run == 4 &&
         feed.scaling.means == nullptr && left.padding == 0 &&
         left.windows.value() >= kLeastWindows &&
         left.image_stride + Gemm::WeightStride(left.columns) < 1 << 20 &&
         // In a gang, the job is in shared memory too.
         Places(gemm).end + int{sizeof(*this)} <= gpu::CurrentLimits().shared_bytes;
}

void MultiplyImages(const ImageGemm& job, cudaStream_t stream) {
  constexpr int kRowsForEachProcessor = 2;
  const gpu::LaunchShape shape{
      .across = std::min(job.rows.count, kRowsForEachProcessor * gpu::CurrentLimits().processors),
      .down = gpu::Blocks(job.gemm.outputs, 16 * kWide),
      .shared_bytes = static_cast<size_t>(Places(job.gemm).end)};
  job.feed.bytes ? Launch<ImageKernel<uint8_t>, kThreads, 2>(shape, job, stream)
                 : Launch<ImageKernel<float>, kThreads, 2>(shape, job, stream);
}

}  // namespace hogpen::fused
