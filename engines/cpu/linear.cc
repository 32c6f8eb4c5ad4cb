// A linear layer. Both backward products work in PyTorch's layout as it is.
#include <memory>
#include <optional>

#include "engines/cpu/buffer.h"
#include "engines/cpu/packed_weights.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

// Dot products need no packed copy, but end in a sum across lanes. That pays when they are long, or
// when the outputs would leave most of a vector empty. The batch has no say, so that a row's
// outputs have the same bits in any batch.
bool PrefersDotProducts(const Kernels& kernels, int64_t inputs, int64_t outputs) {
  return inputs >= 16 * kernels.lanes || 2 * outputs <= kernels.lanes;
}

class Linear final : public Stage {
 public:
  explicit Linear(const StageSpec& spec)
      : spec_(spec),
        inputs_(spec.layer.input[0]),
        outputs_(spec.layer.output[0]),
        weight_(spec.weights + spec.layer.weight.offset),
        input_rows_(Ramp(spec.max_rows, inputs_)),
        output_rows_(Ramp(spec.max_rows, outputs_)) {
    if (!PrefersDotProducts(spec.kernels, inputs_, outputs_)) {
      packed_.emplace(spec.kernels, outputs_, inputs_);
      input_columns_ = Ramp(inputs_, 1);
    }
    if (spec.gradient != nullptr) {
      output_columns_ = Ramp(outputs_, 1);
      weight_rows_ = Ramp(outputs_, inputs_);
    }
  }

  void Pack() override {
    if (packed_) packed_->Pack(weight_, nullptr);
  }

  void Forward(int64_t rows, const float* x, float* y) override {
    const float* bias = spec_.weights + spec_.layer.bias.offset;
    if (!packed_) {
      return spec_.kernels.dot({.rows = rows,
                                .outputs = outputs_,
                                .depth = inputs_,
                                .x = x,
                                .weight = weight_,
                                .bias = bias,
                                .y = y,
                                .relu = spec_.relu});
    }
    spec_.kernels.multiply({.rows = rows,
                            .columns = outputs_,
                            .depth = inputs_,
                            .a = x,
                            .a_rows = input_rows_.data(),
                            .a_depth = input_columns_.data(),
                            .b = packed_->data(),
                            .b_stride = packed_->stride(),
                            .b_panel_stride = packed_->panel_stride(),
                            .c = y,
                            .c_rows = output_rows_.data(),
                            .bias = bias,
                            .relu = spec_.relu});
  }

  void Backward(int64_t rows, const float* x, const float* /*y*/, const float* dy,
                float* dx) override {
    const Kernels& kernels = spec_.kernels;
    kernels.sum_rows(dy, rows, outputs_, spec_.gradient + spec_.layer.bias.offset);
    kernels.multiply({.rows = outputs_,
                      .columns = inputs_,
                      .depth = rows,
                      .a = dy,
                      .a_rows = output_columns_.data(),
                      .a_depth = output_rows_.data(),
                      .b = x,
                      .b_stride = inputs_,
                      .b_panel_stride = kernels.panel,
                      .c = spec_.gradient + spec_.layer.weight.offset,
                      .c_rows = weight_rows_.data()});
    if (dx == nullptr) return;
    kernels.multiply({.rows = rows,
                      .columns = inputs_,
                      .depth = outputs_,
                      .a = dy,
                      .a_rows = output_rows_.data(),
                      .a_depth = output_columns_.data(),
                      .b = weight_,
                      .b_stride = inputs_,
                      .b_panel_stride = kernels.panel,
                      .c = dx,
                      .c_rows = input_rows_.data()});
  }

 private:
  StageSpec spec_;
  int64_t inputs_;
  int64_t outputs_;
  const float* weight_;
  std::optional<PackedWeights> packed_;
  Offsets input_rows_;
  Offsets output_rows_;
  Offsets input_columns_;
  Offsets output_columns_;
  Offsets weight_rows_;
};

}  // namespace

std::unique_ptr<Stage> MakeLinear(const StageSpec& spec) { return std::make_unique<Linear>(spec); }

}  // namespace hogpen::cpu
