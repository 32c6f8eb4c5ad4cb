// A user's own recurrent cell. Its body has a schedule for the rows of one step, so the backward
// pass computes each step again.
#include "models/graph/operations/cell.h"

#include <algorithm>

#include "engines/cpu/buffer.h"
#include "engines/cpu/operations/carried_state.h"
#include "engines/cpu/schedule.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class OwnCell final : public Stage {
 public:
  explicit OwnCell(const StageSpec& spec)
      : spec_(spec),
        body_(BodyOfCell(spec.graph, spec.node)),
        inputs_(spec.input()[0]),
        state_size_(spec.node.state),
        outputs_(spec.node.shape[0]),
        state_(spec, 0, state_size_, outputs_),
        weights_(body_.flat_size()),
        step_gradient_(spec.gradient == nullptr ? Buffer() : Buffer(body_.flat_size())),
        gradient_(spec.gradient == nullptr ? Buffer() : Buffer(body_.flat_size())),
        step_input_(spec.max_rows / spec.sequences.steps * stride()),
        step_input_gradient_(spec.max_rows / spec.sequences.steps * stride()),
        schedule_(MakeSchedule({.kernels = spec.kernels,
                                .graph = body_,
                                .node = body_.nodes()[0],
                                .weights = weights_.data(),
                                .gradient = step_gradient_.data(),
                                .max_rows = spec.max_rows / spec.sequences.steps},
                               step_input_.data())) {}

  void Pack() override {
    for (size_t i = 0; i < spec_.node.tensors.size(); ++i)
      std::copy_n(spec_.Weights(i), spec_.slot(i).size, weights_.data() + OffsetOf(i));
    for (const Step& step : schedule_.steps) step.stage->Pack();
  }

  void Forward(int64_t rows, Inputs x, float* y) override {
    const int64_t count = rows / spec_.sequences.steps;
    for (int64_t first = 0; first < rows; first += count) {
      RunStep(first, count, x[0], y);
      std::copy_n(schedule_.outputs, count * outputs_, y + (first * outputs_));
    }
    state_.Finish(rows, count, NextState(y));
  }

  void Backward(int64_t rows, Inputs x, const float* y, const float* dy, Gradients dx) override {
    const Kernels& kernels = spec_.kernels;
    const int64_t count = rows / spec_.sequences.steps;
    float* const back = step_input_gradient_.data();
    std::fill_n(back, count * stride(), 0.0F);
    std::fill_n(gradient_.data(), body_.flat_size(), 0.0F);
    for (int64_t first = rows - count; first >= 0; first -= count) {
      // The last step is still there.
      if (first + count < rows) RunStep(first, count, x[0], y);
      std::copy_n(dy + (first * outputs_), count * outputs_, schedule_.output_gradient);
      for (int64_t i = 0; i < count; ++i) {
        float* const next = NextState(schedule_.output_gradient) + (i * outputs_);
        kernels.add(next, back + (i * stride()) + inputs_, state_size_, next);
      }
      schedule_.Backward(kernels, count, step_gradient_.data());
      kernels.add(gradient_.data(), step_gradient_.data(), body_.flat_size(), gradient_.data());
      if (schedule_.input_gradient != nullptr)
        std::copy_n(schedule_.input_gradient, count * stride(), back);
      state_.CutGradient(first, count, back + inputs_, stride());
      for (int64_t i = 0; dx[0] != nullptr && i < count; ++i)
        std::copy_n(back + (i * stride()), inputs_, dx[0] + ((first + i) * inputs_));
    }
    for (size_t i = 0; i < spec_.node.tensors.size(); ++i)
      std::copy_n(gradient_.data() + OffsetOf(i), spec_.slot(i).size, spec_.Gradient(i));
  }

 private:
  int64_t stride() const { return inputs_ + state_size_; }  // Of the body's input.
  int64_t OffsetOf(size_t tensor) const { return body_.parameters()[tensor].slot.offset; }
  template <typename Float>
  Float* NextState(Float* results) const {
    return results + (outputs_ - state_size_);
  }

  // `y` has the results of the earlier steps.
  void RunStep(int64_t first, int64_t count, const float* x, const float* y) {
    for (int64_t i = 0; i < count; ++i)
      std::copy_n(x + ((first + i) * inputs_), inputs_, step_input_.data() + (i * stride()));
    state_.Start(first, count, NextState(y), step_input_.data() + inputs_, stride());
    for (const Step& step : schedule_.steps) step.stage->Forward(count, step.x, step.y.data());
  }

  StageSpec spec_;
  Graph body_;
  int64_t inputs_;
  int64_t state_size_;
  int64_t outputs_;
  CarriedState state_;
  Buffer weights_;  // These three are laid out as the body's parameters are.
  Buffer step_gradient_;
  Buffer gradient_;
  Buffer step_input_;
  Buffer step_input_gradient_;
  Schedule schedule_;
};

}  // namespace

StagePlan PlanCell(const StageQuery& /*query*/) { return {.make = Make<OwnCell>}; }

}  // namespace hogpen::cpu
