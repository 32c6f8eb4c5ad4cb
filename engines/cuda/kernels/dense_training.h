// A dense network's forward pass, loss and backward pass in one kernel.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_DENSE_TRAINING_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_DENSE_TRAINING_H_

#include "engines/cuda/kernels/dense_network.h"

namespace hogpen::fused {

// A warp's share of the gradients of layer kIndex and of those before it, over all its block's
// rows.
template <typename Model, int kIndex>
class DenseGradients {
  using Network = Dense<Model>;
  using T = Model::Value;
  using Inputs = Network::template Inputs<kIndex>;
  using Results = Network::template Results<kIndex>;
  static constexpr DenseLayer kOwn = Model::Layer(kIndex);
  static constexpr bool kKept = kOwn.warps_down > 0;
  static constexpr int kDown = kKept ? kOwn.warps_down : 1;
  static constexpr int kAcross = Network::kWarps / kDown;
  static constexpr int kTall = kKept ? ((kOwn.outputs / 16) + kDown - 1) / kDown : 1;
  static constexpr int kWide = kKept ? ((kOwn.inputs / 16) + kAcross - 1) / kAcross : 1;

 public:
  // Makes one row's gradients of the outputs those of the towers' last layers.
  __device__ static void Give(int row, const float* gradient) {
    constexpr DenseLayer kEnd = kOwn;
    constexpr Activation kActivation = kEnd.activation;
    const auto at = [&](int i) {
      return i < kEnd.count ? kActivation.FusedBack(gradient[kEnd.column + i],
                                                    Network::Outputs(row)[kEnd.column + i])
                            : 0;
    };
#pragma unroll 8
    for (int i = 0; kEnd.count > 0 && i < kEnd.outputs; i += 2)
      Results::Set(row, i, at(i), at(i + 1));
    Earlier::Give(row, gradient);
  }

  __device__ void Backward(const DenseWeights& weights, int first_row) {
    const DenseTensors& tensors = weights.layers[kIndex];
    if constexpr (kKept) {
      Accumulate();
    } else {
      Inputs::CopyTo(tensors.inputs, first_row);
      Results::CopyTo(tensors.gradients, first_row);
    }
    if constexpr (kOwn.from > 0) {
      __syncthreads();
      Network::template Multiply<Results, kOwn.outputs, kOwn.inputs>(
          tensors.transposed, nullptr, [](int row, int column, float a, float b) {
            constexpr Activation kActivation = Model::Layer(kIndex - 1).activation;
            Inputs::template SetBack<kActivation>(row, column, a, b);
          });
      __syncthreads();
    }
    earlier_.Backward(weights, first_row);
  }

  __device__ void Write(const DenseWeights& weights) const {
    if constexpr (kKept) {
      const DenseTensors& tensors = weights.layers[kIndex];
      sums_.ForEachPair(top(), left(), [&](int row, int column, float a, float b) {
        if (row >= kOwn.outputs || column >= kOwn.inputs) return;
        *reinterpret_cast<Vector<float, 2>*>(tensors.weight_parts +
                                             (((blockIdx.x * kOwn.outputs) + row) * kOwn.inputs) +
                                             column) = {a, b};
      });
      biases_.ForEachPair(top(), left(), [&](int row, int column, float a, float) {
        if (row < kOwn.outputs && column == 0)
          tensors.bias_parts[(blockIdx.x * kOwn.outputs) + row] = a;
      });
    }
    earlier_.Write(weights);
  }

 private:
  using Earlier = DenseGradients<Model, kIndex - 1>;

  __device__ static int top() { return WarpIndex() % kDown * kTall * 16; }
  __device__ static int left() { return WarpIndex() / kDown * kWide * 16; }

  // Tiles beyond the edges repeat the last ones, and are not written.
  __device__ void Accumulate() {
    if (top() >= kOwn.outputs || left() >= kOwn.inputs) return;
    constexpr uint32_t kOnes = sizeof(T) == 2 ? 0x3F803F80 : 0x3F800000;
#pragma unroll 2
    for (int row = 0; row < Model::kRows; row += kDepth<T>) {
      sums_.Add(
          [&](int i) {
            const auto gradients = LoadFragmentTransposed<T, kLeft>(
                Results::at(row, Least(top() + (16 * i), kOwn.outputs - 16)), Results::kStride);
            if (left() == 0)
              biases_.tiles[i][0].template Add<1>(gradients,
                                                  Fragment<T>({kOnes, kOnes, kOnes, kOnes}));
            return gradients;
          },
          [&](int j) {
            return LoadFragmentTransposed<T, kRight>(
                Inputs::at(row, Least(left() + (16 * j), kOwn.inputs - 16)), Inputs::kStride);
          });
    }
  }

  Tiles<kTall, kWide> sums_;
  Tiles<kTall, 1> biases_;
  Earlier earlier_;
};

template <typename Model>
class DenseGradients<Model, -1> {
 public:
  __device__ static void Give(int /*row*/, const float* /*gradient*/) {}
  __device__ void Backward(const DenseWeights& /*weights*/, int /*first_row*/) {}
  __device__ void Write(const DenseWeights& /*weights*/) const {}
};

// A row's labels, but for a mask, wait in shared memory while the network goes forward.
template <typename Model>
struct KeptLabels {
  static constexpr int kStride = Model::LabelStart(TableView::kMaxColumns) | 1;

  // After each row's gradient.
  __device__ static uint32_t* Of(int row) {
    return reinterpret_cast<uint32_t*>(Dense<Model>::Scratch()) +
           (Model::kRows * Dense<Model>::kOutputStride) + (row * kStride);
  }
  template <int kColumn = 0>
  __device__ static void Load(const TableView& table, int index, uint32_t* words) {
    constexpr int kFirst = Model::LabelStart(kColumn);
    constexpr int kCount = Model::LabelStart(kColumn + 1) - kFirst;
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      words[kFirst + i] = __ldg(reinterpret_cast<const uint32_t*>(table.starts[kColumn]) +
                                (int64_t{index} * kCount) + i);
    if constexpr (kColumn + 1 < TableView::kMaxColumns) Load<kColumn + 1>(table, index, words);
  }
  template <int kColumn = 0>
  __device__ static void Locate(const TableView& table, int index, int row, FormulaRow& own) {
    constexpr int kFirst = Model::LabelStart(kColumn);
    constexpr bool kKept = Model::LabelStart(kColumn + 1) > kFirst;
    own.columns[kColumn] = kKept ? static_cast<void*>(Of(row) + kFirst) : table.row(kColumn, index);
    if constexpr (kColumn + 1 < TableView::kMaxColumns) Locate<kColumn + 1>(table, index, row, own);
  }
};

// The blocks take turns at the rows.
template <typename Model, typename Loss>
__device__ void TrainDense(const DensePass& pass) {
  using Network = Dense<Model>;
  using Labels = KeptLabels<Model>;
  using Gradients = DenseGradients<Model, Model::kLayers - 1>;
  const int row = threadIdx.x;
  const int stride = gridDim.x * Model::kRows;
  float* const gradient =
      reinterpret_cast<float*>(Network::Scratch()) + (row * Network::kOutputStride);
  Gradients gradients;
  LossRows<Loss> losses(pass.loss);
  const auto labels_from = [&](int first) {
    return row < Model::kRows ? losses.LabelsOf(first + row) : -1;
  };
  // These are found a round ahead.
  const std::byte* stored = Network::RowOf(pass.rows, blockIdx.x * Model::kRows);
  int next_labels = labels_from(blockIdx.x * Model::kRows);
#pragma unroll 1
  for (int first = blockIdx.x * Model::kRows; first < pass.rows.count; first += stride) {
    const int labels = next_labels;
    uint32_t words[Labels::kStride] = {};
    if (labels >= 0) Labels::Load(pass.loss.labels, labels, words);
    Network::FillFrom(pass.weights.scaling, stored);
#pragma unroll
    for (int i = 0; labels >= 0 && i < Labels::kStride; ++i) Labels::Of(row)[i] = words[i];
    stored = Network::RowOf(pass.rows, first + stride);
    next_labels = labels_from(first + stride);
    Network::Forward(pass.weights);
    if (row < Model::kRows) {
      FormulaRow own{.outputs = Network::Outputs(row), .gradient = gradient};
      Labels::Locate(pass.loss.labels, labels, row, own);
      losses.Add(labels >= 0, first + row, own, Model::kOutputs);
      Gradients::Give(row, gradient);
    }
    __syncthreads();
    gradients.Backward(pass.weights, first);
  }
  gradients.Write(pass.weights);
  losses.Finish();
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_DENSE_TRAINING_H_
