// The stages that only move values about.
#include <algorithm>
#include <memory>
#include <vector>

#include "engines/cpu/buffer.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

// Of a contiguous tensor.
std::vector<Axis> AxesOf(const Shape& shape) {
  std::vector<Axis> axes(shape.size());
  int64_t stride = 1;
  for (size_t i = shape.size(); i-- > 0; stride *= shape[i]) axes[i] = {shape[i], stride};
  return axes;
}

// Its output is a strided view of its input, made dense.
class View final : public Stage {
 public:
  explicit View(const StageSpec& spec)
      : kernels_(spec.kernels), input_size_(ElementCount(spec.input())) {
    const Node& node = spec.node;
    const std::vector<Axis> own = AxesOf(spec.input());
    std::vector<Axis> axes = own;
    for (size_t i = 0; i < axes.size(); ++i) {
      if (node.operation == Operation::kPermute) axes[i] = own[node.Ints("order")[i]];
      if (axes[i].count < node.shape[i]) axes[i].stride = 0;
      axes[i].count = node.shape[i];
    }
    for (; !axes.empty() && (axes.back().stride == length_ || axes.back().count == 1);
         axes.pop_back()) {
      length_ *= axes.back().count;
    }
    runs_ = Grid(axes);
    if (node.operation != Operation::kSlice) return;
    for (int64_t& run : runs_) run += node.Int("start") * own[node.Int("axis")].stride;
  }

  void Forward(int64_t rows, Inputs x, float* y) override {
    for (const float* row = x[0]; row < x[0] + (rows * input_size_); row += input_size_) {
      for (const int64_t run : runs_) {
        if (length_ == 1) {
          *y++ = row[run];
        } else {
          y = std::copy_n(row + run, length_, y);
        }
      }
    }
  }

  void Backward(int64_t rows, Inputs /*x*/, const float* /*y*/, const float* dy,
                Gradients dx) override {
    std::fill_n(dx[0], rows * input_size_, 0.0F);
    for (float* row = dx[0]; row < dx[0] + (rows * input_size_); row += input_size_) {
      for (const int64_t run : runs_) {
        if (length_ == 1) {
          row[run] += *dy;
        } else {
          kernels_.add(row + run, dy, length_, row + run);
        }
        dy += length_;
      }
    }
  }

 private:
  const Kernels& kernels_;
  int64_t input_size_;
  int64_t length_ = 1;  // Of each run of values that are consecutive in the input too.
  Offsets runs_;
};

// Expands only the last axes, so each value becomes a run.
class Repeat final : public Stage {
 public:
  static bool Suits(const Shape& from, const Shape& to) {
    const auto expanded = std::ranges::mismatch(from, to).in1;
    return std::all_of(expanded, from.end(), [](int64_t count) { return count == 1; });
  }

  explicit Repeat(const StageSpec& spec)
      : kernels_(spec.kernels),
        values_(ElementCount(spec.input())),
        length_(ElementCount(spec.node.shape) / values_) {}

  void Forward(int64_t rows, Inputs x, float* y) override {
    kernels_.fill_runs(x[0], rows * values_, length_, 1, y);
  }

  void Backward(int64_t rows, Inputs /*x*/, const float* /*y*/, const float* dy,
                Gradients dx) override {
    kernels_.sum_runs(dy, rows * values_, length_, 1, dx[0]);
  }

 private:
  const Kernels& kernels_;
  int64_t values_;
  int64_t length_;
};

std::unique_ptr<Stage> MakeExpansion(const StageSpec& spec) {
  return Repeat::Suits(spec.input(), spec.node.shape) ? Make<Repeat>(spec) : Make<View>(spec);
}

// Copies `width` floats of each row.
void CopyColumns(const float* from, int64_t from_stride, int64_t rows, int64_t width, float* to,
                 int64_t to_stride) {
  // A call for each row would cost more than a few values do.
  constexpr int64_t kNarrow = 8;
  if (width > kNarrow) {
    for (int64_t row = 0; row < rows; ++row)
      std::copy_n(from + (row * from_stride), width, to + (row * to_stride));
    return;
  }
  for (int64_t column = 0; column < width; ++column) {
    for (int64_t row = 0; row < rows; ++row)
      to[(row * to_stride) + column] = from[(row * from_stride) + column];
  }
}

class Concatenate final : public Stage {
 public:
  explicit Concatenate(const StageSpec& spec)
      : outer_(ElementCount({spec.input().begin(), spec.input().begin() + spec.node.Int("axis")})),
        width_(ElementCount(spec.node.shape) / outer_) {
    for (size_t i = 0; i < spec.node.inputs.size(); ++i)
      widths_.push_back(ElementCount(spec.input(i)) / outer_);
  }

  void Forward(int64_t rows, Inputs x, float* y) override {
    for (size_t i = 0; i < x.size(); y += widths_[i++]) {
      CopyColumns(x[i], widths_[i], rows * outer_, widths_[i], y, width_);
    }
  }

  void Backward(int64_t rows, Inputs /*x*/, const float* /*y*/, const float* dy,
                Gradients dx) override {
    for (size_t i = 0; i < dx.size(); dy += widths_[i++]) {
      if (dx[i] != nullptr) CopyColumns(dy, width_, rows * outer_, widths_[i], dx[i], widths_[i]);
    }
  }

 private:
  int64_t outer_;
  int64_t width_;
  std::vector<int64_t> widths_;
};

class Relayout final : public Stage {
 public:
  Relayout(const Kernels& kernels, int64_t outer, int64_t inner)
      : kernels_(kernels), outer_(outer), inner_(inner) {}

  void Forward(int64_t rows, Inputs x, float* y) override {
    TransposeEach(rows, outer_, inner_, x[0], y);
  }

  void Backward(int64_t rows, Inputs /*x*/, const float* /*y*/, const float* dy,
                Gradients dx) override {
    TransposeEach(rows, inner_, outer_, dy, dx[0]);
  }

 private:
  void TransposeEach(int64_t count, int64_t rows, int64_t columns, const float* from,
                     float* to) const {
    for (int64_t i = 0; i < count; ++i) {
      kernels_.transpose({.rows = rows,
                          .columns = columns,
                          .from = from + (i * rows * columns),
                          .from_stride = columns,
                          .to = to + (i * rows * columns),
                          .to_stride = rows});
    }
  }

  const Kernels& kernels_;
  int64_t outer_;  // The input's two axes.
  int64_t inner_;
};

}  // namespace

StagePlan PlanInput(const StageQuery& /*query*/) { return {}; }
StagePlan PlanReshape(const StageQuery& /*query*/) { return {}; }
StagePlan PlanSlice(const StageQuery& /*query*/) { return {.make = Make<View>}; }
StagePlan PlanPermute(const StageQuery& /*query*/) { return {.make = Make<View>}; }
StagePlan PlanExpand(const StageQuery& /*query*/) { return {.make = MakeExpansion}; }
StagePlan PlanConcatenate(const StageQuery& /*query*/) { return {.make = Make<Concatenate>}; }

std::unique_ptr<Stage> MakeRelayout(const Kernels& kernels, const Shape& image,
                                    bool channels_last) {
  const int64_t channels = image[0];
  const int64_t pixels = image[1] * image[2];
  return std::make_unique<Relayout>(kernels, channels_last ? pixels : channels,
                                    channels_last ? channels : pixels);
}

}  // namespace hogpen::cpu
