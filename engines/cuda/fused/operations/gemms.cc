// Linear layers and convolutions.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "engines/cuda/fused/jobs/matrix.h"
#include "engines/cuda/fused/schedule.h"
#include "engines/cuda/kernels/image_gemm.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

// Rows of this many values can be read 16 bytes at a time, in either precision.
constexpr int kAligned = 8;

// How a convolution's input lies, and which weight goes with each value of a window.
struct Windows {
  Shape image;  // Channels, height and width.
  int64_t kernel;
  int64_t stride;
  int64_t padding;
  Offsets order;
  Offsets columns;
};

// The observation is rearranged as it is read anyway. Each stride x stride block of its pixels
// becomes one pixel (space-to-depth) and its channels are padded, so that it can be read in whole
// chunks.
Windows PlanWindows(const Shape& image, const Node& node, int64_t kernel, bool observation) {
  Windows plan{image, kernel, node.Int("stride"), node.Int("padding")};
  int64_t block = 1;
  int64_t margin = 0;
  // A kernel smaller than its stride skips pixels, which a block would have to hold.
  if (observation && plan.stride > 1 && kernel >= plan.stride) {
    block = std::exchange(plan.stride, 1);
    margin = std::exchange(plan.padding, 0);
    plan.kernel = gpu::Blocks(kernel, block);
    plan.image = {image[0] * block * block, node.shape[1] + plan.kernel - 1,
                  node.shape[2] + plan.kernel - 1};
  }
  if (observation) plan.image[0] = gpu::RoundUp(plan.image[0], kAligned);
  const int64_t depth = plan.image[0];
  const auto elements = [&](int64_t rows, int64_t columns, int64_t height, int64_t width,
                            int64_t shift) {
    Offsets found(rows * columns * depth);
    for (int64_t i = 0; i < std::ssize(found); ++i) {
      const int64_t channel = i % depth / block / block;
      const int64_t y = (i / depth / columns * block) + (i % depth / block % block) - shift;
      const int64_t x = (i / depth % columns * block) + (i % depth % block) - shift;
      const bool inside = channel < image[0] && y >= 0 && y < height && x >= 0 && x < width;
      found[i] = inside ? static_cast<int32_t>((((channel * height) + y) * width) + x) : -1;
    }
    return found;
  };
  plan.order = elements(plan.image[1], plan.image[2], image[1], image[2], margin);
  plan.columns = elements(plan.kernel, plan.kernel, kernel, kernel, 0);
  return plan;
}

// The windows of `image`, one for each pixel of `other`.
Patches PatchesOf(const NetworkSpec& spec, const Windows& plan, const Shape& image,
                  const Shape& other) {
  return {.values = {nullptr, spec.bf16()},
          .rows = LineCount(spec.rows * other[1] * other[2]),
          .columns = static_cast<int>(plan.kernel * plan.kernel * image[0]),
          .image_stride = ElementCount(image),
          .height = static_cast<int>(image[1]),
          .width = static_cast<int>(image[2]),
          .channels = Divisor(image[0]),
          .kernel = Divisor(plan.kernel),
          .across = Divisor(other[2]),
          .windows = Divisor(other[1] * other[2]),
          .step = Divisor(plan.stride),
          .padding = static_cast<int>(plan.padding)};
}

// The gradient of the input. A block of stride x stride pixels takes it from the same few results.
Job ConvolveBack(Schedule& schedule, Windows plan, const Matrix& matrix, const Shape& result,
                 Array* of_y, Array* of_x) {
  const auto kernel = static_cast<int32_t>(plan.kernel);
  const auto stride = static_cast<int32_t>(plan.stride);
  const auto taps = static_cast<int32_t>(gpu::Blocks(kernel, stride));
  const Shape image = plan.image;
  // The last tap reaches beyond the kernel from a block's later pixels. One bit is for each axis.
  const auto marks = [](bool down, bool across) { return (down ? 1 : 0) | (across ? 2 : 0); };
  const int32_t reached = kernel - ((taps - 1) * stride);
  Offsets rows;
  Offsets row_marks;
  for (int32_t y = 0; y < stride; ++y) {
    for (int32_t x = 0; x < stride; ++x) {
      const Offsets own = Padded(Strided(image[0], (y * kernel) + x, int64_t{kernel} * kernel),
                                 stride > 1 ? kAligned : 1);
      rows.insert(rows.end(), own.begin(), own.end());
      row_marks.resize(rows.size(), marks(y >= reached, x >= reached));
    }
  }
  Offsets columns;
  Offsets column_marks;
  for (int32_t y = 0; y < taps; ++y) {
    for (int32_t x = 0; x < taps; ++x) {
      for (const int32_t row : matrix.rows())
        columns.push_back(row + (stride * ((y * kernel) + x)));
      column_marks.resize(columns.size(), marks(y + 1 == taps, x + 1 == taps));
    }
  }
  columns = Padded(columns, Gemm::kWeightMultiple);
  column_marks.resize(columns.size());
  const NetworkSpec& spec = schedule.spec();
  const Gemm gemm{
      .weights = schedule.forms().Copy(rows, columns, spec.bf16(), row_marks, column_marks).data,
      .outputs = static_cast<int>(rows.size()),
      .result_stride = image[0],
      .blocks = {stride, static_cast<int>(plan.padding), static_cast<int>(image[1]),
                 static_cast<int>(image[2]), static_cast<int>(image[0])}};
  // With a stride, the blocks count from the corner of the padding.
  const int64_t margin = stride > 1 ? std::exchange(plan.padding, 0) : 0;
  plan.kernel = taps;
  plan.stride = 1;
  Patches left = PatchesOf(
      spec, plan, result,
      {0, gpu::Blocks(image[1] + margin, stride), gpu::Blocks(image[2] + margin, stride)});
  left.backwards = true;
  return Matrix::Convolve(gemm, left, of_y, of_x, schedule.arena());
}

// False unless the convolution can be an ImageGemm.
bool ConvolveRows(Schedule& schedule, const Windows& plan, Gemm gemm, const Patches& left,
                  Array* y) {
  if (schedule.spec().trains() || !schedule.Input().observed()) return false;
  Offsets planes;
  for (int64_t channel = 0; channel < plan.image[0]; channel += kAligned) {
    for (int64_t i = channel; i < std::ssize(plan.order); i += plan.image[0])
      planes.insert(planes.end(), plan.order.begin() + i, plan.order.begin() + i + kAligned);
  }
  const std::optional<Feed> feed = schedule.FeedFor(schedule.Input(), planes);
  gemm.left = left;
  gemm.result.bf16 = y->bf16;
  if (!feed || !ImageGemm{*feed, gemm}.Suits()) return false;
  y->dense = true;
  const auto alone = [feed = *feed, gemm](const Job& job, const ArrayMemory& memory,
                                          Launches& stage) {
    stage.all.push_back({[feed, own = ForJob(gemm, gemm.left, job, memory)](const RowList& rows,
                                                                            cudaStream_t stream) {
                           MultiplyImages({feed, own, rows}, stream);
                         },
                         /*takes_rows=*/true});
  };
  schedule.Add({.kind = Job::kAlone, .writes = {y}, .alone = alone, .absorbs = IsRelu});
  return true;
}

}  // namespace

Value& ScheduleLinear(Schedule& schedule, const Node& node) {
  Value& given = schedule.Input();
  const int64_t inputs = schedule.graph().shape(node.inputs[0]).back();
  const bool vector = inputs == given.size();
  Value& x = schedule.Read(
      given, {vector ? given.order : Strided(given.size()), inputs, schedule.spec().bf16()});
  Value& y = schedule.Result(Strided(ElementCount(node.shape)), node.shape.back());
  const Matrix matrix(schedule, node, 0, 1, vector ? x.order : Strided(inputs));
  schedule.Add(matrix.Forward(x.data, y.data));
  schedule.PlanBackward(y, [&, matrix] {
    matrix.Differentiate(schedule, x.data, y.gradient);
    if (!x.learned) return;
    Array* const gradient = schedule.NewGradient(x.data);
    schedule.Add(matrix.Back(y.gradient, gradient));
    schedule.GiveGradient(x, gradient);
  });
  return y;
}

Value& ScheduleConv(Schedule& schedule, const Node& node) {
  const NetworkSpec& spec = schedule.spec();
  const int64_t kernel = schedule.graph().slot(node, 0).shape[2];
  const Windows plan = PlanWindows(schedule.graph().shape(node.inputs[0]), node, kernel,
                                   schedule.Input().observed());
  Value& y = schedule.Result(ChannelsLast(node.shape), ElementCount(node.shape));
  const Matrix matrix(schedule, node, 0, 1, plan.columns);
  const Patches left = PatchesOf(spec, plan, plan.image, node.shape);
  if (ConvolveRows(schedule, plan, matrix.ForwardGemm(), left, y.data)) return y;
  Value& x = schedule.Read(schedule.Input(), {plan.order, 0, spec.bf16()});
  schedule.Add(Matrix::Convolve(matrix.ForwardGemm(), left, x.data, y.data, schedule.arena()));
  schedule.PlanBackward(y, [&, plan, matrix, left] {
    matrix.Differentiate(schedule, left, x.data, y.gradient);
    if (!x.learned) return;
    Array* const gradient = schedule.NewGradient(x.data);
    schedule.Add(ConvolveBack(schedule, plan, matrix, node.shape, y.gradient, gradient));
    schedule.GiveGradient(x, gradient);
  });
  return y;
}

}  // namespace hogpen::fused
