#include <cmath>
#include <cstdint>

#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/muon.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {
namespace {

// A block has a tile of the result, and a thread kEach x kEach of its values.
constexpr int kSide = 16;
constexpr int kEach = 2;
constexpr int kMuonTile = kSide * kEach;
static_assert(kSide * kSide == kThreads);

enum class MuonPart : uint8_t { kGram, kFactor, kNext };

struct MuonStep : Orthogonalization {
  MuonPart part;
  int step;
  unsigned tiles_across;
};

struct Strided {
  __device__ float& operator()(int64_t row, int64_t column) const {
    return values[(row * down) + (column * across)];
  }
  __device__ Strided Transposed() const { return {values, across, down}; }

  float* values;
  int64_t down;
  int64_t across;
};

// Hands `each` the values of this block's tile of left x right.
template <typename Each>
__device__ void MultiplyTile(const MuonStep& job, Strided left, Strided right, int64_t rows,
                             int64_t columns, int64_t depth, const Each& each) {
  __shared__ float tiles[2][kMuonTile][kMuonTile + 1];
  const int64_t top = int64_t{blockIdx.x / job.tiles_across} * kMuonTile;
  const int64_t first = int64_t{blockIdx.x % job.tiles_across} * kMuonTile;
  if (top >= rows || first >= columns) return;
  const auto load = [&](int which, const Strided& from, int64_t row, int64_t height, int64_t k) {
    for (int i = static_cast<int>(threadIdx.x); i < kMuonTile * kMuonTile; i += kThreads) {
      // Neighbouring threads read neighbouring values.
      const int down = from.across == 1 ? i / kMuonTile : i % kMuonTile;
      const int deep = from.across == 1 ? i % kMuonTile : i / kMuonTile;
      tiles[which][deep][down] =
          row + down < height && k + deep < depth ? from(row + down, k + deep) : 0;
    }
  };
  const int y = static_cast<int>(threadIdx.x) / kSide;
  const int x = static_cast<int>(threadIdx.x) % kSide;
  float sums[kEach][kEach] = {};
  for (int64_t k = 0; k < depth; k += kMuonTile) {
    load(0, left, top, rows, k);
    load(1, right.Transposed(), first, columns, k);
    __syncthreads();
#pragma unroll 8
    for (int deep = 0; deep < kMuonTile; ++deep) {
#pragma unroll
      for (int i = 0; i < kEach * kEach; ++i) {
        sums[i / kEach][i % kEach] +=
            tiles[0][deep][y + (i / kEach * kSide)] * tiles[1][deep][x + (i % kEach * kSide)];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < kEach * kEach; ++i) {
    const int64_t row = top + y + (i / kEach * kSide);
    const int64_t column = first + x + (i % kEach * kSide);
    if (row < rows && column < columns) each(row, column, sums[i / kEach][i % kEach]);
  }
}

// The grid is (tiles, matrices). It works on each matrix or its transpose,
// whichever is tall.
__device__ __forceinline__ void MuonKernel(const MuonStep& job) {
  const WeightRange matrix = job.matrices[blockIdx.y];
  const int64_t width = matrix.size / matrix.matrix_rows;
  const int64_t side = Least(width, matrix.matrix_rows);
  const int64_t tall = matrix.size / side;
  const auto upright = [&](float* flat) {
    const Strided own{flat + matrix.offset, width, 1};
    return side == width ? own : own.Transposed();
  };
  const Strided x = upright(job.step % 2 == 0 ? job.momenta : job.result);
  const Strided gram{job.grams + matrix.offset, side, 1};
  const Strided factor{job.factors + matrix.offset, side, 1};
  if (job.part == MuonPart::kGram) {
    MultiplyTile(job, x.Transposed(), x, side, side, tall,
                 [&](int64_t i, int64_t j, float sum) { gram(i, j) = sum; });
  } else if (job.part == MuonPart::kFactor) {
    // The first step also divides by the norm, whose square is the trace.
    float trace = 0;
    for (int64_t i = threadIdx.x; i < side; i += kThreads) trace += gram(i, i);
    trace = OverBlock(trace, Plus());
    const float scale = job.step == 0 ? 1 / fmaxf(sqrtf(trace), +Muon::kLeastNorm) : 1;
    MultiplyTile(job, gram, gram, side, side, side, [&](int64_t i, int64_t j, float sum) {
      const float powers = (Muon::kB * gram(i, j)) + (Muon::kC * (sum * scale * scale));
      factor(i, j) = scale * ((i == j ? Muon::kA : 0) + (powers * scale * scale));
    });
  } else {
    const Strided next = upright(job.step % 2 == 0 ? job.result : job.momenta);
    const float scale = job.step + 1 == Muon::kSteps ? Muon::Scale(tall) : 1;
    MultiplyTile(job, x, factor, tall, side, side,
                 [&](int64_t i, int64_t j, float sum) { next(i, j) = scale * sum; });
  }
}

}  // namespace

void Orthogonalize(const Orthogonalization& job, cudaStream_t stream) {
  static_assert(Muon::kSteps % 2 == 1, "the last step writes the result");
  const auto across = static_cast<unsigned>(gpu::Blocks(job.most_columns, kMuonTile));
  for (int step = 0; step < Muon::kSteps; ++step) {
    for (const MuonPart part : {MuonPart::kGram, MuonPart::kFactor, MuonPart::kNext}) {
      const int64_t rows = part == MuonPart::kNext ? job.most_rows : job.most_columns;
      Launch<MuonKernel>({gpu::Blocks(rows, kMuonTile) * across, job.count},
                         MuonStep{job, part, step, across}, stream);
    }
  }
}

}  // namespace hogpen::fused
