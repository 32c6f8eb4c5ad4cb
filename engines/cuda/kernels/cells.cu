#include "engines/cuda/kernels/activation.h"
#include "engines/cuda/kernels/cells.h"
#include "engines/cuda/kernels/values.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

// One value of one sequence's state, at the step.
struct Unit {
  __device__ explicit Unit(const Cells& cells)
      : cells(cells),
        sequence(ThreadIndex() / cells.width),
        column(static_cast<int>(ThreadIndex() % cells.width)),
        row((sequence * cells.steps) + cells.step),
        index((row * cells.width) + column) {}

  __device__ int64_t GateIndex(int gate) const {
    return (((row * (cells.lstm ? 4 : 3)) + gate) * cells.width) + column;
  }
  __device__ float Gate(int gate) const {
    return cells.gates[GateIndex(gate)] + cells.hidden_gates[GateIndex(gate)];
  }
  __device__ bool GoesOn() const {
    return cells.step + 1 < cells.steps && cells.stored[(row + 1) * cells.stored_stride] != 0;
  }

  const Cells& cells;
  int64_t sequence;
  int column;
  int64_t row;
  int64_t index;
};

struct Gru {
  __device__ explicit Gru(const Unit& unit)
      : reset(Activation::Sigmoid(unit.Gate(0))),
        keep(Activation::Sigmoid(unit.Gate(1))),
        hidden(unit.cells.hidden_gates[unit.GateIndex(2)]),
        fresh(tanhf(unit.cells.gates[unit.GateIndex(2)] + (reset * hidden))),
        before(unit.cells.carried[unit.index]) {}

  float reset, keep, hidden, fresh, before;
};

struct Lstm {
  __device__ explicit Lstm(const Unit& unit)
      : in(Activation::Sigmoid(unit.Gate(0))),
        keep(Activation::Sigmoid(unit.Gate(1))),
        fresh(tanhf(unit.Gate(2))),
        out(Activation::Sigmoid(unit.Gate(3))),
        before(unit.cells.carried[unit.index]),
        after((keep * before) + (in * fresh)) {}

  float in, keep, fresh, out, before, after;
};

__global__ void CellKernel(const Cells __grid_constant__ cells) {
  const Unit unit(cells);
  if (unit.sequence >= cells.sequences) return;
  float result = 0;
  float carried = 0;
  if (cells.step == Cells::kBeforeFirst) {
    const float* const state =
        cells.stored + ((unit.row + 1) * cells.stored_stride) + cells.state_offset + unit.column;
    result = state[0];
    carried = state[cells.lstm ? cells.width : 0];
  } else if (cells.lstm) {
    const Lstm lstm(unit);
    carried = lstm.after;
    result = lstm.out * tanhf(carried);
  } else {
    const Gru gru(unit);
    carried = result = gru.fresh + (gru.keep * (gru.before - gru.fresh));
  }
  if (cells.step != Cells::kBeforeFirst) Store(cells.y, unit.index, result);
  if (cells.step + 1 < cells.steps) {
    const bool goes_on = unit.GoesOn();
    Store(cells.previous, unit.index + cells.width, goes_on ? result : 0);
    cells.carried[unit.index + cells.width] = goes_on ? carried : 0;
  } else if (cells.next_state != nullptr) {
    float* const state = cells.next_state + (unit.sequence * cells.next_stride) + unit.column;
    state[0] = result;
    if (cells.lstm) state[cells.width] = carried;
  }
}

__global__ void CellBackKernel(const Cells __grid_constant__ cells) {
  const Unit unit(cells);
  if (unit.sequence >= cells.sequences) return;
  const bool goes_on = unit.GoesOn();
  float result =
      Load(cells.dy, unit.index) + (goes_on ? cells.previous_gradient[ThreadIndex()] : 0);
  float carried = goes_on ? cells.carried_gradient[ThreadIndex()] : 0;
  const auto give = [&](const Tensor& gradients, int gate, float value) {
    Store(gradients, unit.GateIndex(gate), value);
  };
  if (cells.lstm) {
    const Lstm lstm(unit);
    const float squashed = tanhf(lstm.after);
    carried += result * lstm.out * (1 - (squashed * squashed));
    give(cells.gate_gradients, 0, carried * lstm.fresh * lstm.in * (1 - lstm.in));
    give(cells.gate_gradients, 1, carried * lstm.before * lstm.keep * (1 - lstm.keep));
    give(cells.gate_gradients, 2, carried * lstm.in * (1 - (lstm.fresh * lstm.fresh)));
    give(cells.gate_gradients, 3, result * squashed * lstm.out * (1 - lstm.out));
    cells.carried_gradient[ThreadIndex()] = carried * lstm.keep;
    return;
  }
  const Gru gru(unit);
  result += carried;
  const float fresh = result * (1 - gru.keep) * (1 - (gru.fresh * gru.fresh));
  const float gates[] = {fresh * gru.hidden * gru.reset * (1 - gru.reset),
                         result * (gru.before - gru.fresh) * gru.keep * (1 - gru.keep), fresh};
#pragma unroll
  for (int gate = 0; gate < 3; ++gate) {
    give(cells.gate_gradients, gate, gates[gate]);
    give(cells.hidden_gate_gradients, gate, gate == 2 ? fresh * gru.reset : gates[gate]);
  }
  cells.carried_gradient[ThreadIndex()] = result * gru.keep;
}

gpu::LaunchShape ShapeOf(const Cells& cells) {
  return {gpu::Blocks(int64_t{cells.sequences} * cells.width, kThreads)};
}

}  // namespace

void StepCells(const Cells& cells, cudaStream_t stream) {
  gpu::Launch(CellKernel, ShapeOf(cells), cells, stream);
}

void StepCellsBack(const Cells& cells, cudaStream_t stream) {
  gpu::Launch(CellBackKernel, ShapeOf(cells), cells, stream);
}

}  // namespace hogpen::fused
