// A convolution as three products over the patches of its input, which are never copied out:
//
//   y = patches * transpose(weight)    dweight = transpose(dy) * patches    dpatches = dy * weight
//
// A value of a patch lies at the patch's corner plus the offset of its tap.
#include <algorithm>

#include "engines/cpu/buffer.h"
#include "engines/cpu/packed_weights.h"
#include "engines/cpu/rounded_weights.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

// An image in either layout, as planes of lines of pixels, and its copy with a border.
struct Image {
  explicit Image(const StageSpec& spec)
      : planes(spec.channels_last ? 1 : spec.input()[0]),
        lines(spec.input()[1]),
        pixel(spec.input()[0] / planes),
        line(spec.input()[2] * pixel),
        padding(spec.node.Int("padding")),
        padded_line(line + (2 * padding * pixel)),
        padded_plane((lines + (2 * padding)) * padded_line),
        padded_size(planes * padded_plane) {}

  // Calls visit(offset, padded offset) for each line of `rows` images.
  template <typename Visit>
  void ForEachLine(int64_t rows, Visit visit) const {
    for (int64_t plane = 0; plane < rows * planes; ++plane) {
      for (int64_t i = 0; i < lines; ++i) {
        visit(((plane * lines) + i) * line,
              (plane * padded_plane) + ((i + padding) * padded_line) + (padding * pixel));
      }
    }
  }

  int64_t planes;
  int64_t lines;
  int64_t pixel;  // This, `line` and the padded sizes are in floats.
  int64_t line;
  int64_t padding;
  int64_t padded_line;
  int64_t padded_plane;
  int64_t padded_size;
};

class Conv final : public Stage {
 public:
  explicit Conv(const StageSpec& spec)
      : spec_(spec),
        image_(spec),
        kernel_(spec.slot(0).shape[2]),
        outputs_(spec.node.shape[0]),
        depth_(spec.slot(0).size / outputs_),
        pixels_(spec.node.shape[1] * spec.node.shape[2]),
        packed_(spec.kernels, outputs_, depth_),
        rounded_(spec.kernels, outputs_, depth_) {
    const int64_t stride = spec.node.Int("stride");
    const int64_t area = kernel_ * kernel_;
    corners_ = Grid({{spec.max_rows, image_.padded_size},
                     {spec.node.shape[1], stride * image_.padded_line},
                     {spec.node.shape[2], stride * image_.pixel}});
    taps_ = Grid({{image_.planes, image_.padded_plane},
                  {kernel_, image_.padded_line},
                  {kernel_ * image_.pixel, 1}});
    tap_order_ = Grid({{image_.planes, area}, {image_.pixel, 1}, {area, image_.pixel}});
    output_rows_ = Ramp(spec.max_rows * pixels_, outputs_);
    if (image_.padding > 0) padded_ = Buffer(spec.max_rows * image_.padded_size);
    if (spec.gradient == nullptr) return;

    transposed_gradient_ = Buffer(depth_ * outputs_);
    gradient_rows_.resize(depth_);
    for (int64_t k = 0; k < depth_; ++k) gradient_rows_[tap_order_[k]] = k * outputs_;
    if (!spec.input_gradient) return;

    channels_ = Ramp(outputs_, 1);
    reordered_ = Buffer(outputs_ * depth_);
    if (image_.padding > 0) padded_gradient_ = Buffer(spec.max_rows * image_.padded_size);
  }

  void Pack() override {
    packed_.Pack(spec_.Weights(0), tap_order_.data());
    rounded_.Forget();
    if (spec_.input_gradient) packed_.Unpack(reordered_.data());
  }

  void Forward(int64_t rows, Inputs inputs, float* y) override {
    const float* const x = inputs[0];
    if (image_.padding > 0) {
      image_.ForEachLine(rows, [&](int64_t offset, int64_t padded_offset) {
        std::copy_n(x + offset, image_.line, padded_.data() + padded_offset);
      });
    }
    spec_.kernels.multiply({.rows = rows * pixels_,
                            .columns = outputs_,
                            .depth = depth_,
                            .a = Padded(x),
                            .a_rows = corners_.data(),
                            .a_depth = taps_.data(),
                            .b = packed_.data(),
                            .b_stride = packed_.stride(),
                            .b_panel_stride = packed_.panel_stride(),
                            .c = y,
                            .c_rows = output_rows_.data(),
                            .bias = spec_.Weights(1),
                            .relu = spec_.relu,
                            .rounded = rounded_.Use()});
  }

  void Backward(int64_t rows, Inputs x, const float* /*y*/, const float* dy,
                Gradients gradients) override {
    float* const dx = gradients[0];
    WeightGradient(rows, x[0], dy);
    if (dx == nullptr) return;
    if (image_.padding == 0) return InputGradient(rows, dy, dx);
    InputGradient(rows, dy, padded_gradient_.data());
    image_.ForEachLine(rows, [&](int64_t offset, int64_t padded_offset) {
      std::copy_n(padded_gradient_.data() + padded_offset, image_.line, dx + offset);
    });
  }

 private:
  const float* Padded(const float* x) const { return image_.padding > 0 ? padded_.data() : x; }

  void WeightGradient(int64_t rows, const float* x, const float* dy) {
    const Kernels& kernels = spec_.kernels;
    if (float* bias = spec_.Gradient(1))
      kernels.sum_rows(dy, rows * pixels_, outputs_, outputs_, bias);
    kernels.multiply({.rows = depth_,
                      .columns = outputs_,
                      .depth = rows * pixels_,
                      .a = Padded(x),
                      .a_rows = taps_.data(),
                      .a_depth = corners_.data(),
                      .b = dy,
                      .b_stride = outputs_,
                      .b_panel_stride = kernels.panel,
                      .c = transposed_gradient_.data(),
                      .c_rows = gradient_rows_.data()});
    kernels.transpose({.rows = depth_,
                       .columns = outputs_,
                       .from = transposed_gradient_.data(),
                       .from_stride = outputs_,
                       .to = spec_.Gradient(0),
                       .to_stride = depth_});
  }

  // Adds each patch's gradient where the patch lies, which wastes no work at any stride. One line
  // of a patch is contiguous, so each is a product.
  void InputGradient(int64_t rows, const float* dy, float* padded_dx) {
    const int64_t width = kernel_ * image_.pixel;
    std::fill_n(padded_dx, rows * image_.padded_size, 0.0F);
    for (int64_t line = 0; line < kernel_; ++line) {
      spec_.kernels.multiply({.rows = rows * pixels_,
                              .columns = width,
                              .depth = outputs_,
                              .a = dy,
                              .a_rows = output_rows_.data(),
                              .a_depth = channels_.data(),
                              .b = reordered_.data() + (line * width),
                              .b_stride = depth_,
                              .b_panel_stride = spec_.kernels.panel,
                              .c = padded_dx + (line * image_.padded_line),
                              .c_rows = corners_.data(),
                              .add = true});
    }
  }

  StageSpec spec_;
  Image image_;
  int64_t kernel_;
  int64_t outputs_;
  int64_t depth_;   // Taps in a patch.
  int64_t pixels_;  // Patches in an image.
  PackedWeights packed_;
  RoundedWeights rounded_;
  Buffer padded_;  // Its border is never written.
  Offsets corners_;
  Offsets taps_;       // In the order of their addresses, for the cache's sake.
  Offsets tap_order_;  // For each tap in PyTorch's order, its index in `taps_`.
  Offsets output_rows_;

  Buffer transposed_gradient_;  // Taps in PyTorch's order, by outputs.
  Offsets gradient_rows_;
  Buffer reordered_;  // The weights as outputs by `taps_`.
  Offsets channels_;
  Buffer padded_gradient_;
};

}  // namespace

StagePlan PlanConv(const StageQuery& query) {
  // An input gradient needs that layout. A predictor then sums in the same order as a trainer.
  return {.make = Make<Conv>,
          .takes_channels_last = query.channels_last || query.learned,
          .gives_channels_last = true,
          .can_rectify = true};
}

}  // namespace hogpen::cpu
