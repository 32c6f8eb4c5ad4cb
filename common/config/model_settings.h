// The settings that models and engines read. The rest of a run's settings are in
// common/config/config.h.
#ifndef HOGPEN_COMMON_CONFIG_MODEL_SETTINGS_H_
#define HOGPEN_COMMON_CONFIG_MODEL_SETTINGS_H_

#include <cstdint>

namespace hogpen {

enum class EngineKind : uint8_t { kTorch, kFused };

enum class InputType : uint8_t { kFloat32, kUint8 };

// Of matrix products and the values between them. Parameters and sums are always float32.
enum class Precision : uint8_t { kFloat32, kBfloat16 };

enum class OptimizerKind : uint8_t { kSgd, kRmsProp, kAdam, kAdamW, kMuon };
enum class ScheduleKind : uint8_t { kConstant, kLinear, kCosine, kAdaptiveKl };

// Each kind follows its torch.optim class. SGD and RMSProp have no momentum.
struct OptimizerSettings {
  OptimizerKind kind = OptimizerKind::kAdam;
  double beta1 = 0.9;  // Adam.
  double beta2 = 0.999;
  double alpha = 0.99;  // RMSProp.
  double epsilon = 1e-8;
  double momentum = 0.95;  // Muon.
  double weight_decay = 0;
  bool unit_norm = false;
};

// How host memory gets ready for a copy to a GPU.
enum class Pinning : uint8_t {
  kPersistent,  // The inputs live in pinned memory.
  kPerBatch,    // The inputs live in pageable memory, and each batch is pinned anew.
};

// How a thread waits for a GPU.
enum class GpuWait : uint8_t {
  kEvent,     // An asynchronous read-back, then a wait for that work alone.
  kBlocking,  // A blocking read-back.
  kDevice,    // A wait for everything on the device.
  kSleep,     // As kEvent, but the thread sleeps instead of polling.
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CONFIG_MODEL_SETTINGS_H_
