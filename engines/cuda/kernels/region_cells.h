// Recurrent cells over whole sequences. Step t of a block's sequence s is its line s * kSteps + t.
//
// A resident cell takes all steps in one launch, and multiplies its state by weights that stay in
// the first cache. Any other takes RegionPass::step, and GEMMs run between its launches.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_REGION_CELLS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_REGION_CELLS_H_

#include <cstddef>

#include "engines/cuda/kernels/region_products.h"

namespace hogpen::fused {

// Each has the functions for one value of the state. `input` and `hidden` are the gates' products
// of the input and of the last result. Going back they become their gradients, and `carried` goes
// from the gradient of the next state to that of the last.
template <typename Math>
struct Gru {
  static constexpr int kGates = 3;
  static constexpr bool kMultiplies = true;

  __device__ Gru(const float* input, const float* hidden, float before)
      : reset(Math::Sigmoid(input[0] + hidden[0])),
        keep(Math::Sigmoid(input[1] + hidden[1])),
        fresh(Math::Tanh(input[2] + (reset * hidden[2]))),
        before(before),
        result(fresh + (keep * (before - fresh))),
        after(result) {}

  __device__ void Back(float gradient, float& carried, float* input, float* hidden) const {
    gradient += carried;
    input[2] = gradient * (1 - keep) * (1 - (fresh * fresh));
    input[0] = hidden[0] = input[2] * hidden[2] * reset * (1 - reset);
    input[1] = hidden[1] = gradient * (before - fresh) * keep * (1 - keep);
    hidden[2] = input[2] * reset;
    carried = gradient * keep;
  }

  float reset, keep, fresh, before, result, after;
};

template <typename Math>
struct Lstm {
  static constexpr int kGates = 4;
  static constexpr bool kMultiplies = true;

  __device__ Lstm(const float* input, const float* hidden, float before)
      : in(Math::Sigmoid(input[0] + hidden[0])),
        keep(Math::Sigmoid(input[1] + hidden[1])),
        fresh(Math::Tanh(input[2] + hidden[2])),
        out(Math::Sigmoid(input[3] + hidden[3])),
        before(before),
        after((keep * before) + (in * fresh)),
        squashed(Math::Tanh(after)),
        result(out * squashed) {}

  __device__ void Back(float gradient, float& carried, float* input, float* hidden) const {
    carried += gradient * out * (1 - (squashed * squashed));
    input[0] = hidden[0] = carried * fresh * in * (1 - in);
    input[1] = hidden[1] = carried * before * keep * (1 - keep);
    input[2] = hidden[2] = carried * in * (1 - (fresh * fresh));
    input[3] = hidden[3] = gradient * squashed * out * (1 - out);
    carried *= keep;
  }

  float in, keep, fresh, out, before, after, squashed, result;
};

template <typename Math>
struct MinGru {
  static constexpr int kGates = 2;
  static constexpr bool kMultiplies = false;

  __device__ MinGru(const float* input, const float* /*hidden*/, float before)
      : take(Math::Sigmoid(input[0])),
        change(input[1] - before),
        result(before + (take * change)),
        after(result) {}

  __device__ void Back(float gradient, float& carried, float* input, float* /*hidden*/) const {
    gradient += carried;
    input[0] = gradient * change * take * (1 - take);
    input[1] = gradient * take;
    carried = gradient * (1 - take);
  }

  float take, change, result, after;
};

// Each gate has kWidth columns, padded to a multiple of 8. `flags` say for each row whether its
// episode goes on from the row before. `befores` have each row's carried state before its step.
template <typename Cell, int kWidth, int kSteps, bool kResident, int kRun, typename Block>
class Scan {
 public:
  using Values = Floats<kRun>;

  // A stepwise cell only takes up its stored state.
  static constexpr int kBeforeFirst = -1;

  __device__ Scan(const RegionPass& pass, const Block& block, float restart)
      : pass_(pass), block_(block), restart_(restart) {}

  // Where a stored row has the last result and the carried state, in bytes. `previous` receives
  // each row's last result. `hiddens` are its products, which a resident cell writes.
  // `finish(line, column, result, carried)` gets each step's.
  template <typename Gates, typename Flags, typename Previous, typename Befores, typename Hiddens,
            typename Bias, typename Finish>
  __device__ void Forward(int result_at, int carried_at, const Gates& gates, const Flags& flags,
                          const Previous& previous, const Befores& befores, const Hiddens& hiddens,
                          const void* weights, Bias bias, const Finish& finish) {
    const Left<typename Previous::Value, kWidth> left;
    const Product<kGates * kWhole> product;
    const auto pass_on = [&](int unit, int sequence, int line, int column, float flag,
                             Values result) {
      if (flag <= restart_) result = carried_[unit] = Values();
      befores.Set(line, column, carried_[unit]);
      if constexpr (Cell::kMultiplies) previous.Set(line, column, result);
      if constexpr (kInChip) left.Set(sequence, column, result);
    };
    if (kResident || pass_.step == kBeforeFirst) {
      ForEachUnit(0, [&](int unit, int sequence, int line, int column) {
        const std::byte* const row = pass_.rows[block_.listed + Least(line, block_.count() - 1)];
        Values result;
#pragma unroll
        for (int i = 0; i < kRun; ++i) {
          if (column + i >= kWidth) continue;
          result[i] = reinterpret_cast<const float*>(row + result_at)[column + i];
          carried_[unit][i] = reinterpret_cast<const float*>(row + carried_at)[column + i];
        }
        pass_on(unit, sequence, line, column, flags.template Get<1>(line, 0)[0], result);
      });
      if (!kResident) return;
    }
#pragma unroll 1
    for (int step = kResident ? 0 : pass_.step; step < (kResident ? kSteps : pass_.step + 1);
         ++step) {
      Packed<typename Gates::Value, kRun> inputs[kUnits][kGates];
      float goes_on[kUnits];
      ForEachUnit(step, [&](int unit, int /*sequence*/, int line, int column) {
        FetchGates(gates, line, column, inputs[unit]);
        goes_on[unit] = flags.template Get<1>(line + 1, 0)[0];
      });
      if constexpr (kInChip) MultiplyState(left, weights, bias, product);
      ForEachUnit(step, [&](int unit, int sequence, int line, int column) {
        Values hidden[kGates];
#pragma unroll
        for (int gate = 0; Cell::kMultiplies && gate < kGates; ++gate) {
          const int at = (gate * kWhole) + column;
          hidden[gate] = kResident ? product.template Get<kRun>(sequence, at)
                                   : hiddens.template Get<kRun>(line, at);
          if constexpr (kResident) hiddens.Set(line, at, hidden[gate]);
        }
        if constexpr (!kResident) carried_[unit] = befores.template Get<kRun>(line, column);
        Values result;
#pragma unroll
        for (int i = 0; i < kRun; ++i) {
          Gated own(inputs[unit], hidden, i);
          const Cell cell(own.input, own.hidden, carried_[unit][i]);
          result[i] = cell.result;
          carried_[unit][i] = cell.after;
        }
        finish(line, column, result, carried_[unit]);
        if (step + 1 < kSteps) pass_on(unit, sequence, line + 1, column, goes_on[unit], result);
      });
    }
  }

  // It writes the gradients of both products. A stepwise cell finds that of each row's last result
  // in `of_previous`, and keeps that of its carried state in `of_befores`.
  template <typename Gradient, typename Gates, typename Flags, typename Befores, typename Hiddens,
            typename OfGates, typename OfHiddens, typename OfPrevious, typename OfBefores>
  __device__ void Backward(const Gradient& gradient, const Gates& gates, const Flags& flags,
                           const Befores& befores, const Hiddens& hiddens, const OfGates& of_gates,
                           const OfHiddens& of_hiddens, const OfPrevious& of_previous,
                           const OfBefores& of_befores, const void* transposed) {
    const Left<typename OfHiddens::Value, kGates * kWhole> left;
    const Product<kWidth> product;
#pragma unroll 1
    for (int step = kResident ? kSteps - 1 : pass_.step; step >= (kResident ? 0 : pass_.step);
         --step) {
      Packed<typename Gates::Value, kRun> inputs[kUnits][kGates];
      Packed<typename Hiddens::Value, kRun> products[kUnits][kGates] = {};
      Packed<typename Gradient::Value, kRun> given[kUnits];
      Packed<float, kRun> before[kUnits];
      float goes_on[kUnits];
      ForEachUnit(step, [&](int unit, int /*sequence*/, int line, int column) {
        FetchGates(gates, line, column, inputs[unit]);
        if constexpr (Cell::kMultiplies) FetchGates(hiddens, line, column, products[unit]);
        given[unit] = gradient.template Fetch<kRun>(line, column);
        before[unit] = befores.template Fetch<kRun>(line, column);
        goes_on[unit] = flags.template Get<1>(line + 1, 0)[0];
      });
      if constexpr (kInChip) {
        if (step + 1 < kSteps) MultiplyState(left, transposed, nullptr, product);
      }
      ForEachUnit(step, [&](int unit, int sequence, int line, int column) {
        Values of_result = *given[unit];
        if (step + 1 == kSteps || goes_on[unit] <= restart_) {
          carried_[unit] = Values();
        } else if constexpr (!kResident) {
          of_result = of_result + of_previous.template Get<kRun>(line + 1, column);
          carried_[unit] = of_befores.template Get<kRun>(line + 1, column);
        } else if constexpr (kInChip) {
          of_result = of_result + product.template Get<kRun>(sequence, column);
        }
        Values input[kGates];
        Values hidden[kGates];
#pragma unroll
        for (int gate = 0; gate < kGates; ++gate) hidden[gate] = *products[unit][gate];
#pragma unroll
        for (int i = 0; i < kRun; ++i) {
          Gated own(inputs[unit], hidden, i);
          Cell(own.input, own.hidden, (*before[unit])[i])
              .Back(of_result[i], carried_[unit][i], own.input, own.hidden);
#pragma unroll
          for (int gate = 0; gate < kGates; ++gate) {
            input[gate][i] = own.input[gate];
            hidden[gate][i] = own.hidden[gate];
          }
        }
#pragma unroll
        for (int gate = 0; gate < kGates; ++gate) {
          const int at = (gate * kWhole) + column;
          of_gates.Set(line, at, input[gate]);
          if constexpr (Cell::kMultiplies) of_hiddens.Set(line, at, hidden[gate]);
          if constexpr (kInChip) left.Set(sequence, at, hidden[gate]);
        }
        if constexpr (!kResident) of_befores.Set(line, column, carried_[unit]);
      });
    }
  }

 private:
  static constexpr int kGates = Cell::kGates;
  static constexpr bool kInChip = kResident && Cell::kMultiplies;
  static constexpr int kSequences = Block::kRows / kSteps;
  static constexpr int kWhole = 8 * CeilDivide(kWidth, 8);
  static constexpr int kChunks = kWhole / kRun;
  static constexpr int kUnits = CeilDivide(kSequences * kChunks, kThreads);

  // Shared memory has room for a tile of all gates in floats, and after it for one of the state.
  template <typename T, int kColumns, int kPadded = CeilDivide(kColumns, 16) * 16>
  using Left = SharedTile<T, 1, kColumns, kPadded, (kPadded * sizeof(T)) + 16,
                          kColumns == kWidth ? 16 * ((4 * kGates * kWhole) + 48) : 0>;
  template <int kColumns>
  using Product = Left<float, kColumns>;

  // The gates of one value.
  struct Gated {
    template <typename Inputs>
    __device__ Gated(const Inputs& inputs, const Values* hiddens, int i) {
#pragma unroll
      for (int gate = 0; gate < kGates; ++gate) {
        input[gate] = (*inputs[gate])[i];
        hidden[gate] = hiddens[gate][i];
      }
    }

    float input[kGates];
    float hidden[kGates];
  };

  // A unit is kRun values of one sequence's state.
  template <typename Each>
  __device__ static void ForEachUnit(int step, const Each& each) {
#pragma unroll
    for (int unit = 0; unit < kUnits; ++unit) {
      const unsigned i = (unit * kThreads) + threadIdx.x;
      if (kSequences * kChunks % kThreads == 0 || i < kSequences * kChunks)
        each(unit, i / kChunks, (i / kChunks * kSteps) + step, i % kChunks * kRun);
    }
  }

  template <typename From, typename To>
  __device__ static void FetchGates(const From& from, int line, int column, To& to) {
#pragma unroll
    for (int gate = 0; gate < kGates; ++gate)
      to[gate] = from.template Fetch<kRun>(line, (gate * kWhole) + column);
  }

  template <typename From, typename Bias, typename To>
  __device__ static void MultiplyState(const From& from, const void* weights, Bias bias,
                                       const To& to) {
    __syncthreads();
    Multiply<16, To::kWidth, kUnits * kRun <= 8 ? 8 : 4>(
        from, weights, bias,
        [&](int line, int column, const Floats<2>& pair) { to.Set(line, column, pair); });
    __syncthreads();
  }

  const RegionPass& pass_;
  const Block& block_;
  float restart_;  // A row with a flag up to this starts from zeros.
  Values carried_[kUnits];
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_REGION_CELLS_H_
