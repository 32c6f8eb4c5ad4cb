// A GRU, an LSTM or a minGRU. Only the state's products go step by step; the input's, and the
// gradients of the weights, are one product over all steps.
#include <algorithm>

#include "engines/cpu/buffer.h"
#include "engines/cpu/dense.h"
#include "engines/cpu/operations/carried_state.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class Recurrent final : public Stage {
 public:
  explicit Recurrent(const StageSpec& spec)
      : kernels_(spec.kernels),
        steps_(spec.sequences.steps),
        lstm_(spec.node.operation == Operation::kLstm),
        width_(spec.node.shape[0]),
        gate_width_(spec.slot(0).shape[0]),
        hidden_state_(spec, 0, width_, width_),
        cell_state_(spec, width_, width_, width_),
        of_input_(spec, 0, 2, spec.max_rows),
        of_state_(spec, 1, 3, spec.max_rows),
        gates_(spec.max_rows * gate_width_),
        hidden_gates_(spec.max_rows * gate_width_ / (lstm_ ? steps_ : 1)),
        previous_(spec.max_rows * width_) {
    if (lstm_) {
      previous_cells_ = Buffer(spec.max_rows * width_);
      cells_ = Buffer(spec.max_rows * width_);
    }
    if (spec.gradient == nullptr) return;
    hidden_gradient_ = Buffer(spec.max_rows / steps_ * width_);
    cell_gradient_ = Buffer(spec.max_rows / steps_ * width_);
  }

  void Pack() override {
    of_input_.Pack();
    of_state_.Pack();
  }

  void Forward(int64_t rows, Inputs x, float* y) override {
    const int64_t count = rows / steps_;
    of_input_.Forward(rows, x[0], gates_.data());
    for (int64_t first = 0; first < rows; first += count) {
      const int64_t at = first * width_;
      hidden_state_.Start(first, count, y, previous_.data() + at, width_);
      if (lstm_)
        cell_state_.Start(first, count, cells_.data(), previous_cells_.data() + at, width_);
      const Cell cell = CellAt(first, count);
      of_state_.Forward(count, previous_.data() + at, cell.hidden_gates);
      (lstm_ ? kernels_.lstm : kernels_.gru)(cell, y + at);
    }
    hidden_state_.Finish(rows, count, y);
    if (lstm_) cell_state_.Finish(rows, count, cells_.data());
  }

  void Backward(int64_t rows, Inputs x, const float* /*y*/, const float* dy,
                Gradients dx) override {
    const int64_t count = rows / steps_;
    float* const hidden = hidden_gradient_.data();
    std::fill_n(hidden, count * width_, 0.0F);
    std::fill_n(cell_gradient_.data(), count * width_, 0.0F);
    for (int64_t first = rows - count; first >= 0; first -= count) {
      const Cell cell = CellAt(first, count);
      kernels_.add(hidden, dy + (first * width_), count * width_, hidden);
      if (lstm_) {
        kernels_.lstm_backward(cell, hidden, cell_gradient_.data());
      } else {
        kernels_.gru_backward(cell, hidden);
      }
      if (first == 0) break;
      of_state_.InputGradient(count, lstm_ ? cell.gates : cell.hidden_gates, hidden,
                              /*add=*/!lstm_);
      hidden_state_.CutGradient(first, count, hidden, width_);
      if (lstm_) cell_state_.CutGradient(first, count, cell_gradient_.data(), width_);
    }
    of_input_.TensorGradients(rows, x[0], gates_.data());
    of_state_.TensorGradients(rows, previous_.data(), (lstm_ ? gates_ : hidden_gates_).data());
    if (dx[0] != nullptr) of_input_.InputGradient(rows, gates_.data(), dx[0]);
  }

 private:
  Cell CellAt(int64_t first, int64_t count) const {
    return {.rows = count,
            .width = width_,
            .gates = gates_.data() + (first * gate_width_),
            .hidden_gates = hidden_gates_.data() + (lstm_ ? 0 : first * gate_width_),
            .previous = (lstm_ ? previous_cells_ : previous_).data() + (first * width_),
            .cells = lstm_ ? cells_.data() + (first * width_) : nullptr};
  }

  const Kernels& kernels_;
  int64_t steps_;
  bool lstm_;
  int64_t width_;
  int64_t gate_width_;
  CarriedState hidden_state_;
  CarriedState cell_state_;
  Dense of_input_;
  Dense of_state_;
  Buffer gates_;
  Buffer hidden_gates_;  // An LSTM needs only one step's.
  Buffer previous_;
  Buffer previous_cells_;
  Buffer cells_;
  Buffer hidden_gradient_;  // These two are of one step.
  Buffer cell_gradient_;
};

// Its state enters no product.
class MinGru final : public Stage {
 public:
  explicit MinGru(const StageSpec& spec)
      : kernels_(spec.kernels),
        steps_(spec.sequences.steps),
        width_(spec.node.shape[0]),
        state_(spec, 0, width_, width_),
        dense_(spec, 0, 1, spec.max_rows),
        gates_(spec.max_rows * 2 * width_),
        previous_(spec.max_rows * width_),
        hidden_gradient_(spec.gradient == nullptr ? 0 : spec.max_rows / steps_ * width_) {}

  void Pack() override { dense_.Pack(); }

  void Forward(int64_t rows, Inputs x, float* y) override {
    const int64_t count = rows / steps_;
    dense_.Forward(rows, x[0], gates_.data());
    for (int64_t first = 0; first < rows; first += count) {
      state_.Start(first, count, y, previous_.data() + (first * width_), width_);
      kernels_.mingru(CellAt(first, count), y + (first * width_));
    }
    state_.Finish(rows, count, y);
  }

  void Backward(int64_t rows, Inputs x, const float* /*y*/, const float* dy,
                Gradients dx) override {
    const int64_t count = rows / steps_;
    float* const hidden = hidden_gradient_.data();
    std::fill_n(hidden, count * width_, 0.0F);
    for (int64_t first = rows - count; first >= 0; first -= count) {
      kernels_.add(hidden, dy + (first * width_), count * width_, hidden);
      kernels_.mingru_backward(CellAt(first, count), hidden);
      state_.CutGradient(first, count, hidden, width_);
    }
    dense_.TensorGradients(rows, x[0], gates_.data());
    if (dx[0] != nullptr) dense_.InputGradient(rows, gates_.data(), dx[0]);
  }

 private:
  Cell CellAt(int64_t first, int64_t count) const {
    return {.rows = count,
            .width = width_,
            .gates = gates_.data() + (first * 2 * width_),
            .previous = previous_.data() + (first * width_)};
  }

  const Kernels& kernels_;
  int64_t steps_;
  int64_t width_;
  CarriedState state_;
  Dense dense_;
  Buffer gates_;
  Buffer previous_;
  Buffer hidden_gradient_;  // Of one step.
};

}  // namespace

StagePlan PlanRecurrent(const StageQuery& query) {
  return {.make = query.node.operation == Operation::kMinGru ? Make<MinGru> : Make<Recurrent>};
}

}  // namespace hogpen::cpu
