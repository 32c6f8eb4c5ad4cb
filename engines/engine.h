// What tasks ask of a model, whatever computes it. An engine knows no task and no layout.
//
// A process has one Engine. Any thread may call it, several at once. What it makes (buffers,
// predictors, trainers, optimizers) is used by one thread at a time and is destroyed before it.
//
// Make everything before any actor starts: the Make functions allocate, warm up and capture graphs
// (changing no weights), so that Submit need not.
//
// Submit starts work on the calling thread's current stream, and may return before it is done.
// Until the object is Ready() again, leave its input rows alone, read no results and submit nothing
// more to it. Work submitted to different objects is in no particular order.
#ifndef HOGPEN_ENGINES_ENGINE_H_
#define HOGPEN_ENGINES_ENGINE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "common/config/model_settings.h"
#include "common/pending.h"
#include "common/spaces/table.h"
#include "engines/input_buffer.h"
#include "engines/weight_update.h"
#include "gpu/device.h"
#include "models/shared/shared_model.h"
#include "objectives/formula.h"
#include "objectives/training_result.h"

namespace hogpen {

class DeviceBatch;  // engines/device_batch.h
struct DeviceBatchSpec;
class DeviceEpisodes;  // engines/device_episodes.h
struct DeviceEpisodesSpec;

struct PredictorSpec {
  int max_rows = 1;
  Weights weights = Weights::kOnline;
  // An engine may keep the weights in a form of its own for as long as their version is unchanged.
  // With `reread` it takes them from the shared buffer at every call all the same.
  bool reread = false;
  bool rewarding = false;  // Whether it runs Architecture::rewarding in place of the model.

  const Architecture& GraphOf(const SharedModel& model) const {
    return rewarding ? model.architecture().rewarding() : model.architecture();
  }
};

// Runs the model forward.
class Predictor : public Pending {
 public:
  // The parts have between 1 and max_rows rows in all.
  virtual void Submit(std::span<const Rows> parts) = 0;
  void Submit(const Rows& rows) { Submit(std::span(&rows, 1)); }

  // Architecture::outputs() floats for each row last submitted, in order, in host memory.
  virtual std::span<const float> outputs() const = 0;
};

// Where a trainer's gradient goes.
enum class GradientUse : uint8_t {
  kDiscard,  // Computed in full, then left: for measuring a backward step alone.
  kExport,   // To Trainer::gradient().
  kApply,    // Through the optimizer, into the shared weights, without locks.
};

struct TrainerSpec {
  int rows = 1;  // In a batch, at most.
  GradientUse use = GradientUse::kExport;
  float max_norm = 0;             // As in torch.nn.utils.clip_grad_norm_; 0 for no clipping.
  bool reread = false;            // As in PredictorSpec.
  const Formula* loss = nullptr;  // It is made before the fork, and outlives the trainer.
  // A batch is whole sequences of so many steps, one after the other, and `rows` a multiple of it.
  // A recurrent model is trained through each, from the state in its first row.
  int sequence = 1;
  bool prioritizes = false;  // For Trainer::priorities().

  Table MakeLabels(std::byte* storage = nullptr) const { return {loss->columns(), rows, storage}; }
};

// All but the inputs is read before Submit returns.
struct TrainingBatch {
  InputBuffer* inputs = nullptr;
  // Indices into `inputs`, of which some may be Uncounted. One at least counts.
  std::span<const int32_t> rows;
  // True if a predictor has finished with each of these rows since it was last written. A buffer
  // that keeps its rows on the device then needs no second copy.
  bool predicted = false;
  // From TrainerSpec::MakeLabels. Its first rows go with `rows`, in order.
  const Table* labels = nullptr;
  Coefficients coefficients{};
  UpdateRates rates;  // For GradientUse::kApply.
};

// Takes the gradient, with respect to every online weight, of the mean loss over its rows, which
// are those of Architecture::training(). The gradient is this trainer's alone.
class Trainer : public Pending {
 public:
  virtual void Submit(const TrainingBatch& batch) = 0;
  virtual TrainingResult result() const = 0;
  // For GradientUse::kExport: the clipped gradient, laid out like the weights, in host memory.
  virtual std::span<const float> gradient() const = 0;
  // With TrainerSpec::prioritizes: the loss's priority for each row, in host memory.
  virtual std::span<const float> priorities() const { return {}; }
};

// Applies gradients that were computed elsewhere.
class Optimizer {
 public:
  Optimizer() = default;
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer() = default;

  // One step on the shared weights and statistics. `gradient` is finite. Blocks until it is done.
  virtual void Apply(std::span<const float> gradient, float learning_rate) = 0;
};

// Lets an engine in another process use a GPU's copy of the model.
struct DeviceModelHandle {
  std::array<std::byte, 64> bytes;
};

// How the runs of one process share a GPU.
struct GpuSharing {
  int runs = 1;  // At once.
  // Whether this run's kernels are launched together with those of runs of the same shape: see
  // gpu/gang.h. It takes environments on the GPU, and a single rank.
  bool in_gang = false;
  // The runs whose own kernels compete for the processors, this one included.
  int rivals = 1;
};

struct EngineSpec {
  const SharedModel* model = nullptr;  // Outlives the engine.
  OptimizerSettings optimizer;
  // Whether a module is trained in its train mode, and not as it acts, in eval mode.
  bool train_mode = true;
  int gpu = 0;  // This and the rest, but for the precision, are for engines on a GPU.
  Precision precision = Precision::kFloat32;
  Precision training_precision = Precision::kFloat32;  // Only `fused` has another.
  Pinning pinning = Pinning::kPersistent;
  GpuWait wait = GpuWait::kEvent;
  GpuSharing sharing;
  // From Engine::Share, on an engine that outlives this one. Without it the engine makes a copy.
  std::optional<DeviceModelHandle> attach;
};

// Every optimizer step calls SharedModel::BeginUpdate, and every write of weights calls
// SharedModel::MarkChanged by the time it is seen to be done.
//
// The defaults here suit an engine that works on the SharedModel's own memory. An engine on a GPU
// works on a copy there, which it takes when it is made.
class Engine {
 public:
  explicit Engine(const EngineSpec& spec) : spec_(spec) {}
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  const EngineSpec& spec() const { return spec_; }
  const SharedModel& model() const { return *spec_.model; }

  // What computes, for people: "AVX2 kernels", "LibTorch 2.11.0".
  virtual std::string Description() const = 0;
  virtual gpu::Device& device() { return cpu_; }

  virtual std::unique_ptr<InputBuffer> MakeInputBuffer(const InputBufferSpec& spec);
  virtual std::unique_ptr<Predictor> MakePredictor(const PredictorSpec& spec) = 0;
  virtual std::unique_ptr<Trainer> MakeTrainer(const TrainerSpec& spec) = 0;
  virtual std::unique_ptr<Optimizer> MakeOptimizer() = 0;

  // Only `fused` on a GPU has one. All who ask while it lives get the same.
  virtual std::shared_ptr<DeviceBatch> ShareBatch(const DeviceBatchSpec& /*spec*/) {
    return nullptr;
  }
  // Only `fused` on a GPU has these.
  virtual std::shared_ptr<DeviceEpisodes> MakeEpisodes(const DeviceEpisodesSpec& /*spec*/) {
    return nullptr;
  }

  virtual DeviceModelHandle Share() const { return {}; }

  // These four block until they are done.
  // Adds to the online weights, without locks. `change` is laid out like them.
  virtual void AddToWeights(std::span<const float> change);
  virtual void CopyWeights(Weights from, Weights to);
  virtual void SetWeights(Weights which, std::span<const float> values);
  // Brings one of the SharedModel's buffers up to date with the device.
  virtual void Download(std::span<float> /*buffer*/) {}

 private:
  EngineSpec spec_;
  gpu::Device cpu_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_ENGINE_H_
