#include "tests/engines/engine_suite.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "actors/tasks/backprop.h"
#include "common/random.h"
#include "engines/registry.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

// Asks the driver, so that an engine that fails to start fails its tests instead of skipping them.
bool HasGpu() {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) return false;
  return reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0) == 0;
}

// A layer norm starts as the identity, and free outputs as zeros, which would hide their weights
// being in the wrong order.
void Perturb(const SharedModel& model) {
  Random random(1);
  for (const Parameter& parameter : model.architecture().graph().parameters()) {
    if (parameter.bound > 0) continue;
    for (float& value :
         model.weights(Weights::kOnline).subspan(parameter.slot.offset, parameter.slot.size)) {
      value += random.Uniform(-0.5F, 0.5F);
    }
  }
}

}  // namespace

EngineCase Registered(const std::string& name, EngineKind kind, bool on_gpu) {
  return {name, [=](const EngineSpec& spec) { return LoadEngine(kind, on_gpu)(spec); }, on_gpu};
}

EngineCase Reference() { return Registered("torch", EngineKind::kTorch, /*on_gpu=*/false); }

void EngineTest::SetUp() {
  if (!GetParam().on_gpu) return;
  if (!BuiltWithCuda()) GTEST_SKIP() << "this build has no CUDA";
  if (!HasGpu()) GTEST_SKIP() << "this machine has no GPU";
  // Before the reference is made.
  if (GetParam().name != "emulated") LoadEngine(EngineKind::kTorch, /*on_gpu=*/true);
}

double Norm(std::span<const float> values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return std::sqrt(sum);
}

double RelativeError(std::span<const float> actual, std::span<const float> expected, double floor) {
  if (actual.size() != expected.size()) return std::numeric_limits<double>::quiet_NaN();
  std::vector<float> errors(actual.size());
  std::ranges::transform(actual, expected, errors.begin(), std::minus<>());
  return Norm(errors) / std::max(Norm(expected), floor);
}

Batch::Batch(const Architecture& architecture, int count, uint64_t seed)
    : labels(BackpropLoss(architecture.head_outputs()).columns(), count),
      actions(labels.column<int32_t>(labels.Find("choices"))),
      targets(labels.column<float>(labels.Find("target"))) {
  Random random(seed);
  for (int i = 0; i < count; ++i) {
    rows.push_back(i == 2 ? rows[0] : random.Below(Rig::kRows));
    actions[i] = i % 3 == 1 ? kLargestOutput : random.Below(architecture.head_outputs());
    // On both sides of the loss's bend.
    targets[i] = random.Uniform(-2, 2);
  }
}

Rig::Rig(const EngineCase& engine, const Architecture& architecture, EngineSpec spec,
         Residence residence)
    : model_(architecture, /*seed=*/7), loss_(BackpropLoss(architecture.head_outputs())) {
  Perturb(model_);
  spec.model = &model_;
  engine_ = engine.make(spec);
  inputs_ = engine_->MakeInputBuffer({.rows = kRows, .residence = residence});
  Fill(0);
  if (residence == Residence::kResident) inputs_->Upload();
}

void FillRows(InputBuffer& buffer, const InputSpec& input, uint64_t seed) {
  Random random({.seed = seed, .purpose = Purpose::kInput});
  const int64_t rows = buffer.spec().rows;
  if (input.uniform() && input.type == InputType::kUint8)
    return random.FillBytes(buffer.bytes(0, rows));
  for (int row = 0; row < rows; ++row) {
    const std::span<std::byte> bytes = buffer.bytes(row);
    for (float& value : buffer.floats(row)) value = random.Uniform(-1, 1);
    for (const InputRun& run : input.Runs()) {
      if (run.type == InputType::kUint8) random.FillBytes(bytes.subspan(run.offset, run.size));
    }
    if (input.state > 0) buffer.floats(row)[input.flag_offset() / 4] = random.Below(4) > 0 ? 1 : 0;
  }
}

void Rig::Fill(uint64_t seed) const { FillRows(*inputs_, model_.architecture().input(), seed); }

std::vector<float> Rig::Download(Weights which) const {
  engine_->Download(engine_->model().weights(which));
  return {model_.weights(which).begin(), model_.weights(which).end()};
}

std::vector<float> Rig::Predict(int first, int count) const {
  return Outputs(*engine_->MakePredictor({.max_rows = count}), {rows(first, count)});
}

std::unique_ptr<Trainer> Rig::MakeTrainer(TrainerSpec spec) const {
  if (spec.loss == nullptr) spec.loss = &loss_;
  return engine_->MakeTrainer(spec);
}

void Rig::Submit(Trainer& trainer, const Batch& batch) const {
  trainer.Submit({.inputs = inputs_.get(),
                  .rows = batch.rows,
                  .predicted = batch.predicted,
                  .labels = &batch.labels,
                  .rates = batch.rates});
}

TrainingResult Rig::Train(Trainer& trainer, const Batch& batch) const {
  Submit(trainer, batch);
  trainer.Finish();
  return trainer.result();
}

std::vector<float> Outputs(Predictor& predictor, const std::vector<Rows>& parts) {
  predictor.Submit(parts);
  predictor.Finish();
  return {predictor.outputs().begin(), predictor.outputs().end()};
}

std::vector<float> Moved(const Rig& rig, const std::vector<float>& start, Weights which) {
  std::vector<float> moved = rig.Download(which);
  std::ranges::transform(moved, start, moved.begin(), std::minus<>());
  return moved;
}

std::vector<float> RandomGradient(const Architecture& architecture, uint64_t seed) {
  Random random(seed);
  std::vector<float> gradient(architecture.flat_size());
  for (const NamedTensor& tensor : architecture.Tensors()) {
    for (float& value : std::span(gradient).subspan(tensor.slot.offset, tensor.slot.size)) {
      value = random.Normal();
    }
  }
  return gradient;
}

}  // namespace hogpen
