// Linear layers, convolutions and recurrent cells.
#include <algorithm>
#include <limits>

#include "common/error.h"
#include "engines/cuda/fused/schedule.h"
#include "engines/cuda/kernels/cells.h"
#include "engines/cuda/kernels/image_gemm.h"
#include "engines/cuda/kernels/weight_gemm.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

// Rows of this many values can be read 16 bytes at a time, in either precision.
constexpr int kAligned = 8;

int RowCount(int64_t rows) {
  if (rows < std::numeric_limits<int>::max() / 2) return static_cast<int>(rows);
  throw RunError(
      "a layer of the model has over a billion positions in one batch; use smaller batches");
}

// One of a node's weights and its bias. `columns` are the indices within a row of the weight that
// go with the columns of the left side.
class Matrix {
 public:
  Matrix(Schedule& schedule, const Node& node, size_t weight, size_t bias, Offsets columns)
      : schedule_(schedule),
        node_(node),
        weight_(weight),
        bias_(bias),
        columns_(std::move(columns)) {
    const TensorSlot& slot = schedule.graph().slot(node, weight);
    rows_ = Strided(slot.shape[0], slot.offset, slot.size / slot.shape[0]);
  }

  const Offsets& rows() const { return rows_; }
  int outputs() const { return static_cast<int>(rows_.size()); }

  // These three leave out the left side and the result.
  Gemm Forward() const {
    Gemm gemm = Of(rows_, columns_);
    gemm.bias = schedule_.Weights(bias_);
    return gemm;
  }
  Gemm Transposed() const { return Of(columns_, rows_); }
  Gemm Of(const Offsets& rows, const Offsets& columns) const {
    return {
        .weights = schedule_.forms()
                       .Copy(rows, Padded(columns, Gemm::kWeightMultiple), schedule_.spec().bf16())
                       .data,
        .outputs = static_cast<int>(rows.size()),
        .result_stride = std::ssize(rows),
        .workspace = schedule_.workspace()};
  }

  void Differentiate(const Patches& inputs, const Tensor& gradients) const {
    if (!schedule_.Trains(weight_) && !schedule_.Trains(bias_)) return;
    WeightGemm job{inputs, Patches::Plain(gradients, inputs.rows, outputs(), outputs())};
    job.parts = static_cast<int>(job.BestParts());
    WeightForms& forms = schedule_.forms();
    job.weights = forms.Parts(node_.tensors[weight_],
                              schedule_.Trains(weight_) ? rows_ : Offsets(outputs(), -1), columns_,
                              job.parts);
    if (schedule_.Trains(bias_)) {
      job.biases =
          forms.Parts(node_.tensors[bias_], Strided(1, schedule_.graph().slot(node_, bias_).offset),
                      Strided(outputs()), job.parts);
    }
    schedule_.backward().Add(job);
  }

 private:
  Schedule& schedule_;
  const Node& node_;
  size_t weight_;
  size_t bias_;
  Offsets rows_;
  Offsets columns_;
};

Gemm Between(Gemm gemm, const Patches& left, const Value& y) {
  gemm.left = left;
  gemm.result = y.data;
  gemm.activation = y.activation;
  return gemm;
}

void GoForward(Schedule& schedule, const Gemm& gemm, const Patches& left, const Value& y) {
  schedule.forward().Add(Between(gemm, left, y));
}

// An input that has no other reader is taken back through its activation too.
void GoBack(Schedule& schedule, Gemm gemm, const Patches& left, Value& x) {
  gemm.left = left;
  gemm.add = schedule.GivesGradient(x);
  gemm.result = x.gradient;
  if (x.readers == 1 && x.activation.kind != Activation::kNone) {
    gemm.activation = x.activation;
    gemm.activation_results = x.data;
    x.behind_activation = true;
  }
  schedule.backward().Add(gemm);
}

// In any order. The observation is padded on its way in.
Value& ReadVector(Schedule& schedule) {
  Value& x = schedule.Input();
  return schedule.Read(x, x.data.data == nullptr ? Padded(x.order, kAligned) : x.order,
                       schedule.spec().bf16());
}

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
Patches PatchesOf(const Tensor& values, int64_t rows, const Windows& plan, const Shape& image,
                  const Shape& other) {
  if (std::max({image[1], image[2], other[1], other[2]}) >
      std::numeric_limits<int16_t>::max() / 2) {
    throw RunError("an image of " + ToString(image) +
                   " is too long for the fused engine on a GPU; use engine=torch");
  }
  return {.values = values,
          .rows = RowCount(rows * other[1] * other[2]),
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

// False unless the convolution can be an ImageGemm.
bool ConvolveRows(Schedule& schedule, const Windows& plan, const Gemm& gemm) {
  if (schedule.spec().trains() || schedule.Input().data.data != nullptr) return false;
  Offsets planes;
  for (int64_t channel = 0; channel < plan.image[0]; channel += kAligned) {
    for (int64_t i = channel; i < std::ssize(plan.order); i += plan.image[0])
      planes.insert(planes.end(), plan.order.begin() + i, plan.order.begin() + i + kAligned);
  }
  const std::optional<Feed> feed = schedule.FeedFor(planes);
  if (!feed || !ImageGemm{*feed, gemm}.Suits()) return false;
  schedule.FromRows([feed = *feed, gemm](const RowList& rows, cudaStream_t stream) {
    MultiplyImages({feed, gemm, rows}, stream);
  });
  return true;
}

// The rows of one step, from a tensor of all steps.
Patches StepOf(const Cells& cells, const Tensor& values, int64_t width) {
  return Patches::Plain(values.From(cells.step * width), cells.sequences, width,
                        cells.steps * width);
}

void UnrollBack(Schedule& schedule, Cells cells, const Matrix& of_state) {
  Gemm gemm = cells.steps > 1 ? of_state.Transposed() : Gemm();
  gemm.result = {cells.previous_gradient};
  for (cells.step = cells.steps - 1; cells.step >= 0; --cells.step) {
    schedule.backward().Add([cells](cudaStream_t stream) { StepCellsBack(cells, stream); });
    gemm.left = StepOf(cells, cells.hidden_gate_gradients, of_state.outputs());
    if (cells.step > 0) schedule.backward().Add(gemm);
  }
}

}  // namespace

Value& ScheduleLinear(Schedule& schedule, const Node& node) {
  const bool vector = node.shape.size() == 1;
  Value& x = vector ? ReadVector(schedule)
                    : schedule.Read(schedule.Input(), Strided(schedule.Input().size()),
                                    schedule.spec().bf16());
  Value& y = schedule.Result(Strided(ElementCount(node.shape)), /*fuses=*/true);
  const int64_t each = y.size() / node.shape.back();
  const int64_t inputs = x.size() / each;
  const Matrix matrix(schedule, node, 0, 1, vector ? x.order : Strided(inputs));
  const Patches left =
      Patches::Plain(x.data, RowCount(schedule.spec().rows * each), inputs, inputs);
  GoForward(schedule, matrix.Forward(), left, y);
  schedule.PlanBackward(y, [&, matrix, left] {
    matrix.Differentiate(left, y.gradient);
    if (x.learned)
      GoBack(schedule, matrix.Transposed(),
             Patches::Plain(y.gradient, left.rows, matrix.outputs(), matrix.outputs()), x);
  });
  return y;
}

Value& ScheduleConv(Schedule& schedule, const Node& node) {
  const int64_t kernel = schedule.graph().slot(node, 0).shape[2];
  const Windows plan = PlanWindows(schedule.graph().shape(node.inputs[0]), node, kernel,
                                   schedule.Input().data.data == nullptr);
  Value& y = schedule.Result(ChannelsLast(node.shape), /*fuses=*/true);
  const Matrix matrix(schedule, node, 0, 1, plan.columns);
  Patches left = PatchesOf({nullptr, schedule.spec().bf16()}, schedule.spec().rows, plan,
                           plan.image, node.shape);
  const Gemm gemm = Between(matrix.Forward(), left, y);
  if (ConvolveRows(schedule, plan, gemm)) return y;
  Value& x = schedule.Read(schedule.Input(), plan.order, schedule.spec().bf16());
  left.values = x.data;
  GoForward(schedule, gemm, left, y);
  schedule.PlanBackward(y, [&, kernel, plan, matrix, left] {
    matrix.Differentiate(left, y.gradient);
    if (!x.learned) return;
    Offsets columns;
    for (int32_t tap = 0; tap < kernel * kernel; ++tap) {
      for (const int32_t row : matrix.rows()) columns.push_back(row + tap);
    }
    Patches gradients = PatchesOf(y.gradient, schedule.spec().rows, plan, node.shape, plan.image);
    gradients.backwards = true;
    GoBack(schedule, matrix.Of(Strided(plan.image[0], 0, kernel * kernel), columns), gradients, x);
  });
  return y;
}

// Only the state's products go step by step. The input's, and the gradients of the weights, are one
// product over all steps.
Value& ScheduleRecurrent(Schedule& schedule, const Node& node) {
  const NetworkSpec& spec = schedule.spec();
  const int64_t width = node.shape[0];
  Value& x = ReadVector(schedule);
  Value& y = schedule.Result(Strided(width));
  const Matrix of_input(schedule, node, 0, 2, x.order);
  const Matrix of_state(schedule, node, 1, 3, y.order);
  const int64_t gates = of_input.outputs();
  const auto floats = [&](int64_t size) { return schedule.arena().Zeros<float>(size); };
  Cells cells{.lstm = node.operation == Operation::kLstm,
              .sequences = spec.rows / spec.sequence,
              .steps = spec.sequence,
              .width = static_cast<int>(width),
              .stored = schedule.StoredState(),
              .stored_stride = 1 + schedule.graph().input().state,
              .state_offset = static_cast<int>(1 + node.state_offset),
              .gates = floats(spec.rows * gates),
              .hidden_gates = floats(spec.rows * gates),
              .previous = schedule.NewTensor(width, spec.bf16()),
              .carried = floats(spec.rows * width),
              .y = y.data,
              .next_state = spec.trains() ? nullptr
                                          : spec.outputs + spec.architecture->head_outputs() +
                                                node.state_offset,
              .next_stride = spec.architecture->outputs()};
  const Patches left = Patches::Plain(x.data, spec.rows, x.size(), x.size());
  GoForward(schedule, of_input.Forward(), left, {.data = {cells.gates}});
  Gemm gemm = of_state.Forward();
  gemm.result_stride *= cells.steps;
  for (; cells.step < cells.steps; ++cells.step) {
    if (cells.step != Cells::kBeforeFirst) {
      GoForward(schedule, gemm, StepOf(cells, cells.previous, width),
                {.data = {cells.hidden_gates + (cells.step * gates)}});
    }
    schedule.forward().Add([cells](cudaStream_t stream) { StepCells(cells, stream); });
  }

  schedule.PlanBackward(y, [&, cells, of_input, of_state, left, gates] {
    Cells back = cells;
    back.dy = y.gradient;
    back.gate_gradients = schedule.NewTensor(gates, spec.bf16());
    back.hidden_gate_gradients =
        back.lstm ? back.gate_gradients : schedule.NewTensor(gates, spec.bf16());
    back.previous_gradient = schedule.arena().Zeros<float>(back.sequences * y.size());
    back.carried_gradient = schedule.arena().Zeros<float>(back.sequences * y.size());
    UnrollBack(schedule, back, of_state);
    of_input.Differentiate(left, back.gate_gradients);
    of_state.Differentiate(Patches::Plain(back.previous, spec.rows, y.size(), y.size()),
                           back.hidden_gate_gradients);
    if (x.learned)
      GoBack(schedule, of_input.Transposed(),
             Patches::Plain(back.gate_gradients, spec.rows, gates, gates), x);
  });
  return y;
}

}  // namespace hogpen::fused
