// How a generated region reaches its arrays. engines/cuda/fused/region_source.cc writes the calls.
//
// A block has some rows of the batch. An array's row is kEach lines of kWidth values, and a tile is
// the block's lines of one array. Both kinds of tile read as zeros up to the next multiple of 8
// columns. An operation hands its results to a `sink(line, column, values)`, which applies the
// elementwise operations that follow, and stores what is needed later.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_REGION_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_REGION_H_

#include <cstddef>
#include <cstdint>

#include "engines/cuda/kernels/region_pass.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {

__device__ constexpr int CeilDivide(int a, int b) { return (a + b - 1) / b; }

// kSplit blocks share the work on the same rows.
template <int kRowsEach, int kShares>
struct RegionBlock {
  static constexpr int kRows = kRowsEach;
  static constexpr int kSplit = kShares;

  // The blocks take turns at the pass's rows.
  __device__ explicit RegionBlock(const RegionPass& pass)
      : RegionBlock(pass.rows, blockIdx.x / kSplit * kRows) {
    part = blockIdx.x % kSplit;
    stride = pass.blocks[blockIdx.y] / kSplit * kRows;
  }
  __device__ RegionBlock(const RowList& rows, int from)
      : listed(from), first(rows.first + from), left(rows.count - from) {}

  __device__ void Advance() {
    listed += stride;
    first += stride;
    left -= stride;
  }
  __device__ int count() const { return Least(left, +kRows); }

  template <int kCount, typename Each>
  __device__ void ForEach(const Each& each) const {
    constexpr int kRounds = CeilDivide(kCount, kSplit * kThreads);
#pragma unroll 2
    for (int round = 0; round < kRounds; ++round) {
      const unsigned i = threadIdx.x + (((round * kSplit) + part) * kThreads);
      if (kCount % (kSplit * kThreads) == 0 || i < kCount) each(i);
    }
  }
  // Calls `each` with the line and the first column of every kRun values.
  template <int kEach, int kWidth, int kRun = 8, typename Each>
  __device__ void ForEachRun(const Each& each) const {
    constexpr unsigned kRuns = CeilDivide(kWidth, kRun);
    ForEach<kRows * kEach * kRuns>([&](unsigned i) { each(i / kRuns, i % kRuns * kRun); });
  }

  int listed;  // Its first row in the pass's list,
  int first;   // and in the arrays.
  int left;    // Rows from there on.
  int part = 0;
  int stride = 0;
};

// Values as they are stored. They can be on their way while other work goes on.
template <typename T, int kCount>
struct Packed {
  static constexpr int kWords = kCount * sizeof(T) / 4;

  Packed() = default;
  __device__ explicit Packed(const Floats<kCount>& from) {
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      if constexpr (sizeof(T) == 2) words[i] = TwoBfloat16(from[2 * i], from[(2 * i) + 1]);
      if constexpr (sizeof(T) == 4) words[i] = __float_as_uint(from[i]);
    }
  }
  __device__ Floats<kCount> operator*() const {
    Floats<kCount> to;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if constexpr (sizeof(T) == 2) to[i] = (i % 2 == 0 ? LowHalf : HighHalf)(words[i / 2]);
      if constexpr (sizeof(T) == 4) to[i] = __uint_as_float(words[i]);
    }
    return to;
  }

  alignas(Least(4 * kWords, 16)) uint32_t words[kWords];
};

// What both kinds of tile have. Own gives Fetch and Place.
template <typename Own, typename T, int kLinesEach, int kColumns>
struct TileAccess {
  using Value = T;
  static constexpr int kEach = kLinesEach;
  static constexpr int kWidth = kColumns;
  static constexpr int kWhole = CeilDivide(kWidth, 8) * 8;

  __device__ const Own& own() const { return static_cast<const Own&>(*this); }

  template <int kCount = 8>
  __device__ Floats<kCount> Get(int line, int column) const {
    if constexpr (kCount == 1) {
      const float value = ToFloat(*own().Place(line, column));
      return {own().IsZero(line) ? 0 : value};
    } else {
      return *own().template Fetch<kCount>(line, column);
    }
  }
  // As many values as a sink has been given.
  template <int kCount>
  __device__ Floats<kCount> Beside(const Floats<kCount>& /*given*/, int line, int column) const {
    return Get<kCount>(line, column);
  }
  // By a value's place in its row.
  template <int kCount>
  __device__ Floats<kCount> At(int row, unsigned place) const {
    if constexpr (kEach == 1) return Get<kCount>(row, place);
    return Get<kCount>((row * kEach) + (place / kWidth), place % kWidth);
  }

  template <int kCount>
  __device__ static Packed<T, kCount> Pack(int column, Floats<kCount> values) {
#pragma unroll
    for (int i = 0; kWidth % 8 != 0 && i < kCount; ++i)
      values[i] = column + i < kWidth ? values[i] : 0;
    return Packed<T, kCount>(values);
  }
};

// Its lines are zeros up to kPadded columns, and kStride bytes apart.
template <typename T, int kEach, int kWidth, int kPadded, int kStrideBytes, int kOffset>
struct SharedTile
    : TileAccess<SharedTile<T, kEach, kWidth, kPadded, kStrideBytes, kOffset>, T, kEach, kWidth> {
  static constexpr bool kShared = true;
  static constexpr int kColumns = kPadded;
  static constexpr int kStride = kStrideBytes;

  __device__ static T* Place(int line, int column) {
    return reinterpret_cast<T*>(SharedMemory() + kOffset + (line * kStride)) + column;
  }
  __device__ static bool IsZero(int /*line*/) { return false; }

  template <int kCount = 8>
  __device__ static Packed<T, kCount> Fetch(int line, int column) {
    return *reinterpret_cast<const Packed<T, kCount>*>(Place(line, column));
  }
  template <int kCount>
  __device__ static void Set(int line, int column, const Floats<kCount>& values) {
    auto* const to = reinterpret_cast<Packed<T, kCount>*>(Place(line, column));
    *to = SharedTile::Pack(column, values);
    if (kPadded > SharedTile::kWhole && column + 8 >= SharedTile::kWhole) to[8 / kCount] = {};
  }
};

// Rows beyond the batch repeat its last, so that they stay finite. A gradient's are zeros. If it is
// kAligned, its lines can be moved 8 values at a time.
template <typename T, int kEach, int kWidth, int kPitch, bool kAligned, bool kGradient>
struct GlobalTile
    : TileAccess<GlobalTile<T, kEach, kWidth, kPitch, kAligned, kGradient>, T, kEach, kWidth> {
  static constexpr bool kShared = false;
  static constexpr bool kInChunks = kAligned;

  template <typename Block>
  __device__ GlobalTile(void* array, const Block& block)
      : data(static_cast<T*>(array) + (int64_t{block.first} * kEach * kPitch)),
        lines(block.count() * kEach) {}

  __device__ T* Place(int line, int column) const {
    return data + (Least(line, lines - 1) * kPitch) + column;
  }
  __device__ bool IsZero(int line) const { return kGradient && line >= lines; }

  template <int kCount = 8>
  __device__ Packed<T, kCount> Fetch(int line, int column) const {
    if (IsZero(line)) return {};
    if constexpr (kAligned) return *reinterpret_cast<const Packed<T, kCount>*>(Place(line, column));
    Floats<kCount> values;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (column + i < kWidth) values[i] = ToFloat(*Place(line, column + i));
    }
    return Packed<T, kCount>(values);
  }
  template <int kCount>
  __device__ void Set(int line, int column, const Floats<kCount>& values) const {
    if (line >= lines) return;
    if constexpr (kAligned) {
      *reinterpret_cast<Packed<T, kCount>*>(Place(line, column)) = GlobalTile::Pack(column, values);
    } else {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if (column + i < kWidth) Store({Place(line, column), sizeof(T) == 2}, i, values[i]);
      }
    }
  }

  T* data;
  int lines;
};

// The start of a chain of elementwise operations.
template <typename Block, typename From, typename Sink>
__device__ void ReadTile(const Block& block, const From& from, const Sink& sink) {
  block.template ForEachRun<From::kEach, From::kWidth>(
      [&](int line, int column) { sink(line, column, from.Get(line, column)); });
}

template <typename Block, typename From, typename To>
__device__ void CopyTile(const Block& block, const From& from, const To& to) {
  ReadTile(block, from, [&](int line, int column, const Eight& x) { to.Set(line, column, x); });
}

// It has arrived after AwaitChunkGroups and a barrier.
template <typename Block, typename From, typename To>
__device__ void LoadTile(const Block& block, const From& from, const To& to) {
  if constexpr (!From::kInChunks) return CopyTile(block, from, to);
  block.template ForEachRun<To::kEach, To::kColumns, 16 / sizeof(typename To::Value)>(
      [&](int line, int column) {
        StartChunk(to.Place(line, column), from.Place(line, column),
                   column < To::kWhole && !from.IsZero(line));
      });
}

template <typename Block, typename From, typename To>
__device__ void StoreTile(const Block& block, const From& from, const To& to) {
  if constexpr (!To::kInChunks) return CopyTile(block, from, to);
  constexpr int kRun = 16 / sizeof(typename To::Value);
  block.template ForEachRun<To::kEach, To::kWhole, kRun>([&](int line, int column) {
    const auto chunk = from.template Fetch<kRun>(line, column);
    if (line < to.lines)
      *reinterpret_cast<Packed<typename To::Value, kRun>*>(to.Place(line, column)) = chunk;
  });
}

// The addresses of a block's stored rows, which are looked up a round ahead.
template <typename Block>
class StoredRows {
 public:
  __device__ StoredRows(const RowList& rows, const Block& block) : rows_(rows) {
    Look(block.listed);
    Publish();
    __syncthreads();
  }

  // A round starts with the first, and ends with the second and a barrier.
  __device__ void Look(int first) {
    if (threadIdx.x < Block::kRows) next_ = rows_[Least<int>(first + threadIdx.x, rows_.count - 1)];
  }
  __device__ void Publish() {
    side_ = Block::kRows - side_;
    if (threadIdx.x < Block::kRows) Table()[side_ + threadIdx.x] = next_;
  }

  __device__ const std::byte* operator()(int row) const { return Table()[side_ + row]; }

 private:
  __device__ static const std::byte** Table() {
    __shared__ const std::byte* table[2 * Block::kRows];
    return table;
  }

  const RowList& rows_;
  const std::byte* next_ = nullptr;
  int side_ = 0;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_REGION_H_
