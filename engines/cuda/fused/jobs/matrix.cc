#include "engines/cuda/fused/jobs/matrix.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "common/error.h"
#include "engines/cuda/fused/jobs/tiled_gemm.h"
#include "engines/cuda/fused/jobs/values.h"
#include "engines/cuda/fused/library_gemm.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

// Each block of a region reads all the weights. With few rows, that takes longer than a launch
// beyond so many bytes.
constexpr int64_t kMostStreamedBytes = 512 << 10;
// With many rows a region saves traffic, and a library has faster products. They break even near a
// square matrix of this side.
constexpr double kLargestFusedSide = 448;
// Of a line and its result. Longer ones leave a block too few rows to share the weights.
constexpr int64_t kMostLineBytes = 2600;
constexpr int kMostKeptRegisters = 160;
// Gradients in tiles share a launch, where each of the library's takes the whole GPU. So one must
// be so many times as large as a product that suits the library.
constexpr int kLibraryGradientFactor = 2;

// How the warps of a block share the gradient of so many weights.
struct WarpShare {
  int down = 1;
  int registers = 0;
};

WarpShare ShareOf(int64_t outputs, int64_t inputs) {
  const auto wide = [&](int down) { return gpu::Blocks(inputs / 16, kThreads / kWarp / down); };
  const auto kept = [&](int down) {
    return gpu::Blocks(outputs / 16, down) * ((8 * wide(down)) + 4);
  };
  const int best =
      std::ranges::min({8, 4, 2, 1}, {}, [&](int down) { return kept(down) + (4 * wide(down)); });
  return {best, static_cast<int>(kept(best))};
}

Offsets Resized(Offsets offsets, int64_t size) {
  offsets.resize(size, -1);
  return offsets;
}

// With its padding, where that lets a kernel read whole chunks.
Patches LinesOf(Array* array, const ArrayMemory& memory) {
  const Tensor values = memory(array);
  return Patches::Plain(values, LineCount(memory.rows() * array->each()),
                        array->aligned() ? gpu::RoundUp(array->width, 8) : array->width,
                        array->pitch());
}

}  // namespace

int LineCount(int64_t lines) {
  if (lines < std::numeric_limits<int>::max() / 2) return static_cast<int>(lines);
  throw RunError(
      "a layer of the model has over a billion positions in one batch; use smaller batches");
}

Gemm ForJob(Gemm gemm, const Patches& left, const Job& job, const ArrayMemory& memory) {
  gemm.left = left;
  gemm.result = memory(job.writes[0]);
  gemm.activation = job.epilogue.activation;
  gemm.before_activation = memory(job.before_activation);
  gemm.activation_at = memory(job.activation_at);
  gemm.addend = memory(job.addend);
  return gemm;
}

Matrix::Matrix(const Schedule& schedule, const Node& node, size_t weight, size_t bias,
               Offsets columns, int64_t group)
    : spec_(&schedule.spec()),
      arena_(&schedule.arena()),
      forms_(&schedule.forms()),
      launch_rows_(schedule.rows()),
      weight_(schedule.Trains(weight) ? node.tensors[weight] : -1),
      bias_(schedule.Trains(bias) ? node.tensors[bias] : -1),
      columns_(std::move(columns)) {
  const TensorSlot& slot = schedule.graph().slot(node, weight);
  const int64_t count = group > 0 ? group : slot.shape[0];
  const auto append = [&](Offsets& to, int64_t first, int64_t step) {
    const Offsets own = Padded(Strided(count, first, step), group > 0 ? 8 : 1);
    to.insert(to.end(), own.begin(), own.end());
  };
  for (int64_t first = 0, step = slot.size / slot.shape[0]; first < slot.shape[0]; first += count) {
    append(rows_, slot.offset + (first * step), step);
    if (bias < node.tensors.size())
      append(biases_, schedule.graph().slot(node, bias).offset + first, 1);
  }
}

// A tensor is followed by zeros up to a multiple of 16.
float* Matrix::Bias() const {
  if (biases_.empty()) return nullptr;
  if (std::ranges::count(biases_, -1) == 0) return const_cast<float*>(spec_->weights) + biases_[0];
  return static_cast<float*>(forms_->Copy({0}, Padded(biases_, 16), /*bf16=*/false).data);
}

const void* Matrix::Fragments(bool transposed) const {
  return forms_
      ->Copy(Padded(transposed ? columns_ : rows_, 16), Padded(transposed ? rows_ : columns_, 16),
             spec_->bf16(), /*fragments=*/true)
      .data;
}

Gemm Matrix::GemmOf(const Offsets& rows, const Offsets& columns) const {
  return {.weights = forms_->Copy(rows, Padded(columns, Gemm::kWeightMultiple), spec_->bf16()).data,
          .outputs = static_cast<int>(rows.size()),
          .result_stride = std::ssize(rows)};
}

Gemm Matrix::ForwardGemm() const {
  Gemm gemm = GemmOf(rows_, columns_);
  gemm.bias = Bias();
  return gemm;
}

bool Matrix::FitsRegion(const Array& x) const {
  const int64_t inputs = gpu::RoundUp(std::ssize(columns_), 16);
  const int64_t results = gpu::RoundUp(outputs(), 16);
  const int64_t bytes = inputs * results * x.value_bytes();
  const gpu::GpuLimits limits = gpu::CurrentLimits();
  // The fewest lines that a block can have, if the result is of floats.
  if (std::lcm(16, x.each()) * 4 * (inputs + results + 8) > limits.shared_bytes * 3 / 4)
    return false;
  if (bytes <= kMostStreamedBytes / 2) return true;
  if ((inputs + results) * x.value_bytes() > kMostLineBytes) return false;
  if (launch_rows_ * x.each() <= 16 * limits.processors) return bytes <= kMostStreamedBytes;
  return 2.0 * static_cast<double>(inputs * results) / static_cast<double>(inputs + results) <
         kLargestFusedSide;
}

Job Matrix::Forward(Array* x, Array* y) const { return Product(/*transposed=*/false, x, y); }

Job Matrix::Back(Array* of_y, Array* of_x) const {
  return Product(/*transposed=*/true, of_y, of_x);
}

Job Matrix::Product(bool transposed, Array* from, Array* to) const {
  Job job{.kind = Job::kProduct,
          .reads = {from},
          .writes = {to},
          .instructions = static_cast<double>(to->size),
          .weights = gpu::RoundUp(from->width, 16) * gpu::RoundUp(to->width, 16)};
  if (FitsRegion(*from)) {
    job.source = [own = *this, transposed, shape = *to](const JobNames& names) -> JobSource {
      const std::string weights = names.pointer(own.Fragments(transposed));
      return {fmt::format("Multiply<Block::kRows * {}, {}, {}>({}, {}, {}, {});", shape.each(),
                          shape.width, names.most_tiles, names.in[0], weights,
                          names.pointer(transposed ? nullptr : own.Bias()), names.sink)};
    };
    return job;
  }
  job.kind = Job::kAlone;
  job.alone = [own = *this, transposed](const Job& final, const ArrayMemory& memory,
                                        Launches& stage) {
    own.StartProduct(transposed, final, memory, stage);
  };
  const bool by_library =
      from->bf16 && LibraryGemm::Suits(launch_rows_ * from->each(), to->width, from->width);
  job.absorbs = [by_library](const Epilogue& next) { return !by_library || IsRelu(next); };
  return job;
}

void Matrix::StartProduct(bool transposed, const Job& job, const ArrayMemory& memory,
                          Launches& stage) const {
  const Patches left = LinesOf(job.reads[0], memory);
  const Patches result = LinesOf(job.writes[0], memory);
  if (left.values.bf16 && job.reads[0]->aligned() && job.writes[0]->aligned() &&
      LibraryGemm::Suits(left.rows, job.writes[0]->width, job.reads[0]->width)) {
    const Offsets rows = Padded(rows_, 8);
    const Offsets columns = Padded(columns_, 8);
    const LibraryGemm gemm{
        .rows = left.rows,
        .columns = result.columns,
        .depth = left.columns,
        .left = {left.values, left.image_stride},
        .right = {forms_->Copy(rows, columns, /*bf16=*/true), std::ssize(columns), !transposed},
        .result = {result.values, result.image_stride},
        .bias = transposed || biases_.empty()
                    ? nullptr
                    : forms_->Copy({0}, Padded(biases_, 8), result.values.bf16).data,
        .relu = job.epilogue.kind != Epilogue::kNone};
    if (const auto start = gemm.Plan(*arena_))
      return stage.all.push_back({[start](const RowList&, cudaStream_t stream) { start(stream); }});
  }
  Gemm gemm = ForJob(transposed ? GemmOf(columns_, rows_) : ForwardGemm(), left, job, memory);
  gemm.result_stride = result.image_stride;
  stage.gemms.push_back(TiledGemm(gemm, *arena_));
}

float* Matrix::WeightParts(int64_t outputs, int64_t inputs, int64_t count) const {
  if (weight_ < 0) return arena_->Zeros<float>(count * outputs * inputs);
  return forms_->Parts(weight_, Resized(rows_, outputs), Resized(columns_, inputs), count);
}

float* Matrix::BiasParts(int64_t outputs, int64_t count) const {
  if (bias_ < 0) return arena_->Zeros<float>(count * outputs);
  return forms_->Parts(bias_, {0}, Resized(biases_, outputs), count);
}

void Matrix::StartGradient(const Job& job, const Patches& inputs, const Patches& gradients,
                           bool with_bias, Launches& stage) const {
  const auto place_parts = [own = *this, with_bias](WeightGemm& gemm) {
    gemm.weights = own.WeightParts(gemm.gradients.columns, gemm.inputs.columns, gemm.parts);
    if (with_bias && own.bias_ >= 0)
      gemm.biases = own.BiasParts(gemm.gradients.columns, gemm.parts);
  };
  stage.gradients.push_back({inputs, gradients, place_parts, job.serves});
}

void Matrix::Differentiate(Schedule& schedule, Array* x, Array* of_y) const {
  if (weight_ < 0 && bias_ < 0) return;
  const int64_t inputs = gpu::RoundUp(x->width, 16);
  const int64_t results = gpu::RoundUp(of_y->width, 16);
  const WarpShare share = ShareOf(results, inputs);
  const bool can_keep = share.registers <= kMostKeptRegisters && FitsRegion(*x);
  const bool by_library =
      !can_keep && x->bf16 && weight_ >= 0 &&
      LibraryGemm::Suits(of_y->width, x->width, spec_->rows * x->each() / kLibraryGradientFactor);
  if (by_library && bias_ >= 0) schedule.Add(ColumnSumsJob({of_y}, {bias_, biases_}, *forms_));
  Job job{.kind = can_keep ? Job::kKeptGradient : Job::kAlone,
          .reads = {x, of_y},
          .weights = inputs * results,
          .registers = share.registers};
  job.source = [own = *this, inputs, results, share,
                each = x->each()](const JobNames& names) -> JobSource {
    const std::string weights = names.pointer(own.WeightParts(results, inputs, names.parts));
    return {.step = fmt::format("{}.Add<Block::kRows * {}>({}, {});", names.own, each, names.in[0],
                                names.in[1]),
            .before =
                fmt::format("KeptGradient<{}, {}, {}> {};", results, inputs, share.down, names.own),
            .after = fmt::format("{}.Write({}, {});", names.own, weights,
                                 names.pointer(own.BiasParts(results, names.parts)))};
  };
  job.alone = [own = *this, by_library](const Job& final, const ArrayMemory& memory,
                                        Launches& stage) {
    const Patches left = LinesOf(final.reads[0], memory);
    const Patches gradients = LinesOf(final.reads[1], memory);
    if (by_library && final.reads[0]->aligned() && final.reads[1]->aligned()) {
      const LibraryGemm gemm{
          .rows = gradients.columns,
          .columns = left.columns,
          .depth = left.rows,
          .left = {gradients.values, gradients.image_stride, /*transposed=*/true},
          .right = {left.values, left.image_stride},
          .result = {{own.WeightParts(gradients.columns, left.columns, 1)}, left.columns}};
      if (const auto start = gemm.Plan(*own.arena_))
        return stage.all.push_back(
            {[start](const RowList&, cudaStream_t stream) { start(stream); }});
    }
    own.StartGradient(final, left, gradients, /*with_bias=*/!by_library, stage);
  };
  schedule.Add(std::move(job));
}

Job Matrix::Convolve(const Gemm& gemm, const Patches& left, Array* x, Array* y,
                     gpu::DeviceArena& arena) {
  x->dense = y->dense = true;
  const auto alone = [gemm, left, &arena](const Job& job, const ArrayMemory& memory,
                                          Launches& stage) {
    Patches windows = left;
    windows.values = memory(job.reads[0]);
    windows.rows = memory.rows() * left.windows.value();
    Gemm whole = ForJob(gemm, windows, job, memory);
    stage.gemms.push_back(TiledGemm(whole, arena));
  };
  return {.kind = Job::kAlone,
          .reads = {x},
          .writes = {y},
          .alone = alone,
          .absorbs = [](const Epilogue&) { return true; }};
}

void Matrix::Differentiate(Schedule& schedule, const Patches& left, Array* x, Array* of_y) const {
  if (weight_ < 0 && bias_ < 0) return;
  of_y->dense = true;
  const auto alone = [own = *this, left](const Job& job, const ArrayMemory& memory,
                                         Launches& stage) {
    Patches windows = left;
    windows.values = memory(job.reads[0]);
    own.StartGradient(job, windows,
                      Patches::Plain(memory(job.reads[1]), left.rows, own.outputs(), own.outputs()),
                      /*with_bias=*/true, stage);
  };
  schedule.Add({.kind = Job::kAlone, .reads = {x, of_y}, .alone = alone});
}

}  // namespace hogpen::fused
