// The operations that a graph is made of. docs/graphs.md specifies them.
//
// Each row has an enumerator, the name in files, and a family F, which must define
//   InferF   its output's shape and its cost, in models/graph/operations/
//   PlanF    its stage of the `fused` engine, in engines/cpu/operations/
//   ScheduleF   its launches of the `fused` engine on a GPU, in engines/cuda/fused/operations/
//   BindF    its LibTorch calls, in engines/torch/operations/
// The name also has a function in python/hogpen/_operations.py.
#ifndef HOGPEN_MODELS_GRAPH_OPERATIONS_TABLE_H_
#define HOGPEN_MODELS_GRAPH_OPERATIONS_TABLE_H_

#include <array>
#include <cstdint>
#include <string_view>

namespace hogpen {

#define HOGPEN_OPERATIONS(ROW)                  \
  ROW(kInput, "input", Input)                   \
  ROW(kTensor, "tensor", Tensor)                \
  ROW(kLinear, "linear", Linear)                \
  ROW(kConv, "conv", Conv)                      \
  ROW(kEmbedding, "embedding", Embedding)       \
  ROW(kLayerNorm, "layer_norm", LayerNorm)      \
  ROW(kRmsNorm, "rms_norm", LayerNorm)          \
  ROW(kGroupNorm, "group_norm", GroupNorm)      \
  ROW(kRelu, "relu", Activation)                \
  ROW(kLeakyRelu, "leaky_relu", Activation)     \
  ROW(kElu, "elu", Activation)                  \
  ROW(kGelu, "gelu", Activation)                \
  ROW(kGeluTanh, "gelu_tanh", Activation)       \
  ROW(kSilu, "silu", Activation)                \
  ROW(kSigmoid, "sigmoid", Activation)          \
  ROW(kTanh, "tanh", Activation)                \
  ROW(kExp, "exp", Activation)                  \
  ROW(kReciprocal, "reciprocal", Activation)    \
  ROW(kClamp, "clamp", Activation)              \
  ROW(kScale, "scale", Activation)              \
  ROW(kAdd, "add", Pair)                        \
  ROW(kMultiply, "multiply", Pair)              \
  ROW(kSoftmax, "softmax", Softmax)             \
  ROW(kMatmul, "matmul", Matmul)                \
  ROW(kConcatenate, "concatenate", Concatenate) \
  ROW(kSlice, "slice", Slice)                   \
  ROW(kReshape, "reshape", Reshape)             \
  ROW(kDropout, "dropout", Reshape)             \
  ROW(kRandomMask, "random_mask", RandomMask)   \
  ROW(kPermute, "permute", Permute)             \
  ROW(kExpand, "expand", Expand)                \
  ROW(kMean, "mean", Mean)                      \
  ROW(kMaxPool, "max_pool", Pool)               \
  ROW(kAvgPool, "avg_pool", Pool)               \
  ROW(kGru, "gru", Recurrent)                   \
  ROW(kLstm, "lstm", Recurrent)                 \
  ROW(kMinGru, "mingru", Recurrent)             \
  ROW(kCell, "cell", Cell)                      \
  ROW(kAten, "aten", Foreign)                   \
  ROW(kScript, "script", Foreign)

#define HOGPEN_ROW(enumerator, name, family) enumerator,
enum class Operation : uint8_t { HOGPEN_OPERATIONS(HOGPEN_ROW) };
#undef HOGPEN_ROW

#define HOGPEN_ROW(enumerator, name, family) std::string_view(name),
inline constexpr std::array kOperationNames = {HOGPEN_OPERATIONS(HOGPEN_ROW)};
#undef HOGPEN_ROW

inline std::string_view OperationName(Operation operation) {
  return kOperationNames.at(static_cast<size_t>(operation));
}

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_OPERATIONS_TABLE_H_
