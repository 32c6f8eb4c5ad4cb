#include "engines/cpu/dense.h"

#include <algorithm>

namespace hogpen::cpu {
namespace {

// Dot products need no packed copy, but end in a sum across lanes. That pays when they are long, or
// when the outputs would leave most of a vector empty. A cell's copy serves every step of a
// sequence. The batch has no say, so that a row's outputs have the same bits in any batch.
bool PrefersDotProducts(const Kernels& kernels, int64_t inputs, int64_t outputs, bool cell) {
  // Kernels that round pack either layout, so a transposed copy would only be a detour.
  if (kernels.rounds && !IsThin(outputs, inputs)) return true;
  return (inputs >= 16 * kernels.lanes && !cell) || 2 * outputs <= kernels.lanes;
}

}  // namespace

Dense::Dense(const StageSpec& spec, size_t weight, size_t bias, int64_t max_rows)
    : kernels_(spec.kernels),
      inputs_(spec.slot(weight).shape[1]),
      outputs_(spec.slot(weight).shape[0]),
      weight_(spec.Weights(weight)),
      bias_(spec.Weights(bias)),
      forward_(kernels_, outputs_, inputs_),
      input_rows_(Ramp(max_rows, inputs_)),
      output_rows_(Ramp(max_rows, outputs_)) {
  if (bias_ == nullptr) {
    zeros_ = Buffer(outputs_);
    bias_ = zeros_.data();
  }
  if (!PrefersDotProducts(kernels_, inputs_, outputs_, spec.node.state > 0)) {
    packed_.emplace(kernels_, outputs_, inputs_);
    input_columns_ = Ramp(inputs_, 1);
  }
  if (spec.gradient == nullptr) return;
  backward_ = RoundedWeights(kernels_, inputs_, outputs_);
  weight_gradient_ = spec.Gradient(weight);
  bias_gradient_ = spec.Gradient(bias);
  output_columns_ = Ramp(outputs_, 1);
  weight_rows_ = Ramp(outputs_, inputs_);
  const auto found = std::ranges::find(spec.factors, spec.node.tensors[weight], &Factors::tensor);
  if (found != spec.factors.end()) factors_ = &*found;
}

void Dense::Pack() {
  if (packed_) packed_->Pack(weight_, nullptr);
  forward_.Forget();
  backward_.Forget();
}

void Dense::Forward(int64_t rows, const float* x, float* y, bool relu) {
  if (!packed_) {
    return kernels_.dot({.rows = rows,
                         .outputs = outputs_,
                         .depth = inputs_,
                         .x = x,
                         .weight = weight_,
                         .bias = bias_,
                         .y = y,
                         .relu = relu,
                         .rounded = forward_.Use()});
  }
  kernels_.multiply({.rows = rows,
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
                     .bias = bias_,
                     .relu = relu});
}

void Dense::TensorGradients(int64_t rows, const float* x, const float* dy) const {
  if (bias_gradient_ != nullptr) kernels_.sum_rows(dy, rows, outputs_, outputs_, bias_gradient_);
  if (factors_ != nullptr) {
    std::copy_n(x, rows * inputs_, factors_->x.begin());
    std::fill(std::copy_n(dy, rows * outputs_, factors_->dy.begin()), factors_->dy.end(), 0.0F);
    return;
  }
  kernels_.multiply({.rows = outputs_,
                     .columns = inputs_,
                     .depth = rows,
                     .a = dy,
                     .a_rows = output_columns_.data(),
                     .a_depth = output_rows_.data(),
                     .b = x,
                     .b_stride = inputs_,
                     .b_panel_stride = kernels_.panel,
                     .c = weight_gradient_,
                     .c_rows = weight_rows_.data()});
}

void Dense::InputGradient(int64_t rows, const float* dy, float* dx, bool add, const float* gate) {
  kernels_.multiply({.rows = rows,
                     .columns = inputs_,
                     .depth = outputs_,
                     .a = dy,
                     .a_rows = output_rows_.data(),
                     .a_depth = output_columns_.data(),
                     .b = weight_,
                     .b_stride = inputs_,
                     .b_panel_stride = kernels_.panel,
                     .c = dx,
                     .c_rows = input_rows_.data(),
                     .add = add,
                     .gate = gate,
                     .rounded = backward_.Use()});
}

}  // namespace hogpen::cpu
