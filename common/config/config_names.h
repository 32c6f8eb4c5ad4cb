// The words that stand for enumerated settings, in configurations and in messages.
#ifndef HOGPEN_COMMON_CONFIG_CONFIG_NAMES_H_
#define HOGPEN_COMMON_CONFIG_CONFIG_NAMES_H_

#include <cstddef>
#include <string>
#include <vector>

#include "common/config/config.h"

namespace hogpen {

// Each list is in the order of its enumeration. The argument only picks the list.
using Names = std::vector<std::string>;
inline Names NamesOf(TaskKind /*type*/) { return {"backprop", "infer", "learn"}; }
inline Names NamesOf(LayoutKind /*type*/) {
  return {"processes", "threads", "streams", "async", "server"};
}
inline Names NamesOf(EngineKind /*type*/) { return {"torch", "fused"}; }
inline Names NamesOf(UpdateMode /*type*/) { return {"hogwild", "learner", "lockstep", "sync"}; }
inline Names NamesOf(EnvironmentDevice /*type*/) { return {"cpu", "cuda"}; }
inline Names NamesOf(Hindsight /*type*/) { return {"none", "future"}; }
inline Names NamesOf(ValueNetwork /*type*/) { return {"shared", "separate"}; }
inline Names NamesOf(Initialization /*type*/) { return {"uniform", "orthogonal"}; }
inline Names NamesOf(OptimizerKind /*type*/) { return {"sgd", "rmsprop", "adam", "adamw", "muon"}; }
inline Names NamesOf(ScheduleKind /*type*/) {
  return {"constant", "linear", "cosine", "adaptive_kl"};
}
inline Names NamesOf(InputType /*type*/) { return {"float32", "uint8"}; }
inline Names NamesOf(Precision /*type*/) { return {"float32", "bfloat16"}; }
inline Names NamesOf(Pinning /*type*/) { return {"persistent", "per_batch"}; }
inline Names NamesOf(GpuWait /*type*/) { return {"event", "blocking", "device", "sleep"}; }
inline Names NamesOf(LayerKind /*type*/) {
  return {"conv",       "linear",    "layer_norm", "relu",    "tanh",     "flatten",
          "elu",        "gelu",      "silu",       "sigmoid", "max_pool", "avg_pool",
          "group_norm", "residual",  "gru",        "lstm",    "mingru",   "rms_norm",
          "softmax",    "attention", "mean",       "reshape", "dropout"};
}

template <typename Enum>
std::string NameOf(Enum value) {
  return NamesOf(value).at(static_cast<size_t>(value));
}

inline std::string NameOf(DeviceSetting device) {
  if (!device.gpu) return "cpu";
  return device.index == 0 ? "cuda" : "cuda:" + std::to_string(device.index);
}

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CONFIG_CONFIG_NAMES_H_
