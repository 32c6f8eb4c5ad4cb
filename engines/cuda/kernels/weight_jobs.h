// The kernels behind weights.h. A warp takes one slice of a matrix at a time, so any number of
// blocks can share the work.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_WEIGHT_JOBS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_WEIGHT_JOBS_H_

#include <array>
#include <cmath>
#include <span>

#include "engines/cuda/kernels/loss_inputs.h"
#include "engines/cuda/kernels/values.h"
#include "engines/cuda/kernels/weights.h"

namespace hogpen::fused {

// As many as one launch takes.
template <typename Job>
struct Jobs {
  static constexpr int kMost = 48;

  HOGPEN_ANY_DEVICE int slices() const { return starts[count]; }
  void Add(const Job& job, int slices) {
    jobs[count] = job;
    starts[count + 1] = starts[count] + slices;
    ++count;
  }
  // Turns a slice's number among all into that among its job's.
  __device__ const Job& Find(int& slice) const {
    int job = 0;
#pragma unroll
    for (int step = 32; step > 0; step /= 2) {
      if (job + step < count && starts[job + step] <= slice) job += step;
    }
    slice -= starts[job];
    return jobs[job];
  }

  int count = 0;
  std::array<int, kMost + 1> starts{};
  std::array<Job, kMost> jobs;
};

// These two take as many as fit from the front.
struct CopyJobs : Jobs<WeightCopy> {
  CopyJobs(std::span<const WeightCopy>& copies, const float* weights);

  const float* weights;
};
struct CollectJobs : Jobs<GradientParts> {
  CollectJobs(std::span<const GradientParts>& all, const Collection& collection);

  Collection collection;
  int loss_slices = 0;  // The last launch has one more for each of the loss's sums.
};

// Of the values that lie as they are, of those that are looked up, and of the runs that are squared
// in place.
inline constexpr int kEightsOfLane = 2;
inline constexpr int kValuesOfLane = 4;
inline constexpr int kSquaresOfLane = 8;

HOGPEN_ANY_DEVICE inline int SizeOf(const WeightMap& map) { return map.height * map.width.value(); }

// A lane adds up so many neighbouring values.
HOGPEN_ANY_DEVICE inline int RunOf(const GradientParts& parts) {
  return SizeOf(parts.map) % 4 == 0 ? 4 : 1;
}

// The lanes that share each value's parts. A large matrix has slices enough without many, and its
// warps then read longer pieces.
HOGPEN_ANY_DEVICE inline int SharersOf(const GradientParts& parts) {
  if (parts.count > 64 && SizeOf(parts.map) <= 1 << 14) return 16;
  return parts.count > 8 ? 4 : 1;
}

template <typename Each>
__device__ void ForOwnSlices(int slices, const Each& each) {
#pragma unroll 1
  for (auto slice = static_cast<int>(ThreadIndex() / kWarp); slice < slices;
       slice += static_cast<int>(ThreadCount() / kWarp))
    each(slice);
}

__device__ inline int PlaceOf(const WeightMap& map, int row, int column) {
  const int down = map.rows[row];
  const int across = map.columns[column];
  if (map.row_marks != nullptr && (map.row_marks[row] & map.column_marks[column]) != 0) return -1;
  return (down | across) < 0 ? -1 : down + across;
}

__device__ inline int PlaceOf(const WeightMap& map, int index) {
  const int row = map.width.Quotient(index);
  return PlaceOf(map, row, index - (row * map.width.value()));
}

__device__ inline float WeightAt(const float* weights, int place) {
  return place < 0 ? 0 : weights[place];
}

// A warp reads whole sectors for a fragment, also of a matrix that is transposed.
template <int kInWord>
__device__ void CopyFragment(const WeightCopy& copy, const float* weights, int slice) {
  const int left = slice * 8 * kInWord;
  const int strip = copy.map.width.Quotient(left);
  const int row = (strip * 16) + (Lane() / 4);
  const int column = left - (strip * copy.map.width.value()) + (Lane() % 4 * kInWord);
  Chunk chunk;
#pragma unroll
  for (int word = 0; word < 4; ++word) {
    const auto value = [&](int half) {
      return WeightAt(weights, PlaceOf(copy.map, row + (word / 2 * 8),
                                       column + (word % 2 * 4 * kInWord) + half));
    };
    chunk.values[word] = kInWord == 1 ? __float_as_uint(value(0)) : TwoBfloat16(value(0), value(1));
  }
  static_cast<Chunk*>(copy.to.data)[(slice * kWarp) + Lane()] = chunk;
}

// Each lane reads all its pieces before it writes the first.
template <int kPieces, typename Read, typename Write>
__device__ void CopyPieces(int slice, int count, const Read& read, const Write& write) {
  const int first = (slice * kPieces * kWarp) + Lane();
  decltype(read(0)) pieces[kPieces];
#pragma unroll
  for (int i = 0; i < kPieces; ++i) pieces[i] = read(Least(first + (i * kWarp), count - 1));
#pragma unroll
  for (int i = 0; i < kPieces; ++i) {
    if (first + (i * kWarp) < count) write(first + (i * kWarp), pieces[i]);
  }
}

__device__ __forceinline__ void CopyKernel(const CopyJobs& jobs) {
  ForOwnSlices(jobs.slices(), [&](int slice) {
    const WeightCopy& copy = jobs.Find(slice);
    if (copy.fragments) {
      copy.to.bf16 ? CopyFragment<2>(copy, jobs.weights, slice)
                   : CopyFragment<1>(copy, jobs.weights, slice);
    } else if (copy.map.first >= 0) {
      const Tensor from{const_cast<float*>(jobs.weights) + copy.map.first};
      CopyPieces<kEightsOfLane>(
          slice, SizeOf(copy.map) / 8, [&](int i) { return LoadEight(from, 8 * i, 8); },
          [&](int i, const Eight& values) { StoreEight(copy.to, 8 * i, 8, values); });
    } else {
      CopyPieces<kValuesOfLane>(
          slice, SizeOf(copy.map),
          [&](int i) { return WeightAt(jobs.weights, PlaceOf(copy.map, i)); },
          [&](int i, float value) { Store(copy.to, i, value); });
    }
  });
}

// These three return this lane's part of the gradient's squares.
__device__ inline float SquareInPlace(const GradientParts& job, int slice) {
  using Run = Vector<float, 4>;
  float squares = 0;
#pragma unroll
  for (int i = 0; i < kSquaresOfLane; ++i) {
    const int run = (((slice * kSquaresOfLane) + i) * kWarp) + Lane();
    const Run own =
        run < SizeOf(job.map) / 4 ? reinterpret_cast<const Run*>(job.parts)[run] : Run{};
    for (const float value : own.values) squares += value * value;
  }
  return job.last_use ? squares : 0;
}

template <int kRun>
__device__ float CollectParts(const GradientParts& job, float* gradient, int slice) {
  using Run = Vector<float, kRun>;
  const int runs = SizeOf(job.map) / kRun;
  const int sharers = SharersOf(job);
  const int across = kWarp / sharers;
  const int sharer = Lane() / across;
  const int run = (slice * across) + (Lane() % across);
  const bool writes = sharer == 0 && run < runs;
  int places[kRun];
#pragma unroll
  for (int k = 0; writes && k < kRun; ++k) {
    const int i = (run * kRun) + k;
    places[k] = job.map.first >= 0 ? job.map.first + i : PlaceOf(job.map, i);
  }
  Run sums{};
#pragma unroll 9
  for (int64_t part = sharer; part < (run < runs ? job.count : 0); part += sharers) {
    const Run other = reinterpret_cast<const Run*>(job.parts)[(part * runs) + run];
#pragma unroll
    for (int k = 0; k < kRun; ++k) sums.values[k] += other.values[k];
  }
  for (int lanes = across; lanes < kWarp; lanes *= 2) {
#pragma unroll
    for (float& sum : sums.values) sum += __shfl_xor_sync(~0U, sum, lanes);
  }
  if (!writes) return 0;
  float squares = 0;
#pragma unroll
  for (int k = 0; k < kRun; ++k) {
    if (places[k] < 0) continue;
    if (!job.first_use) sums.values[k] += gradient[places[k]];
    if (job.map.first < 0) gradient[places[k]] = sums.values[k];
    if (job.last_use) squares += sums.values[k] * sums.values[k];
  }
  if (job.map.first >= 0) *reinterpret_cast<Run*>(gradient + places[0]) = sums;
  return squares;
}

__device__ inline float FinishLoss(const Collection& collection, int index) {
  float sum = 0;
  for (int block = Lane(); block < collection.loss_blocks; block += kWarp)
    sum += collection.loss_sums[(block * kLossSums) + index];
  sum = OverWarp(sum, Plus());
  if (Lane() == 0)
    (index > 0 ? collection.result->statistics[index - 1] : collection.result->loss) = sum;
  // A bounded slope can leave the gradient of such a loss finite.
  return index > 0 || std::isfinite(sum) ? 0 : NAN;
}

__device__ __forceinline__ void CollectKernel(const CollectJobs& jobs) {
  const Collection& collection = jobs.collection;
  float squares = 0;
  ForOwnSlices(jobs.slices() + jobs.loss_slices, [&](int slice) {
    if (slice >= jobs.slices()) {
      squares += FinishLoss(collection, slice - jobs.slices());
    } else if (const GradientParts& job = jobs.Find(slice); job.in_place) {
      squares += SquareInPlace(job, slice);
    } else {
      squares += RunOf(job) == 4 ? CollectParts<4>(job, collection.gradient, slice)
                                 : CollectParts<1>(job, collection.gradient, slice);
    }
  });
  squares = OverBlock(squares, Plus());
  if (threadIdx.x == 0) collection.squares[blockIdx.x] = squares;
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_WEIGHT_JOBS_H_
