// The one suite that every engine passes. A test program instantiates it with its engines.
#ifndef HOGPEN_TESTS_ENGINES_ENGINE_SUITE_H_
#define HOGPEN_TESTS_ENGINES_ENGINE_SUITE_H_

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "engines/engine.h"

namespace hogpen {

inline constexpr double kTolerance = 1e-4;

struct EngineCase {
  std::string name;
  std::function<std::unique_ptr<Engine>(const EngineSpec&)> make;
  bool on_gpu = false;
};

inline void PrintTo(const EngineCase& engine, std::ostream* out) { *out << engine.name; }

EngineCase Registered(const std::string& name, EngineKind kind, bool on_gpu);
// The `torch` engine on a CPU.
EngineCase Reference();

// Skips the engines for a GPU where there is none.
class EngineTest : public testing::TestWithParam<EngineCase> {
 protected:
  void SetUp() override;
};

class OperationTest : public EngineTest {};

// |actual - expected| / max(|expected|, floor), in Euclidean norms. NaN if the sizes differ.
double RelativeError(std::span<const float> actual, std::span<const float> expected,
                     double floor = 1e-30);
double Norm(std::span<const float> values);

// Actions, targets and scattered rows, with a repeat, for a Rig's buffer.
struct Batch {
  Batch(const Architecture& architecture, int count, uint64_t seed);

  std::vector<int32_t> rows;
  Table labels;
  std::span<int32_t> actions;  // These two are the labels' columns.
  std::span<float> targets;
  bool predicted = false;
  UpdateRates rates{.learning_rate = 0.01F};
};

// An engine with a model of its own and a buffer of random rows. Rigs of one architecture start
// with the same weights and rows.
class Rig {
 public:
  static constexpr int kRows = 41;

  Rig(const EngineCase& engine, const Architecture& architecture, EngineSpec spec = {},
      Residence residence = Residence::kHost);

  Engine& engine() const { return *engine_; }
  const SharedModel& model() const { return model_; }
  InputBuffer& inputs() const { return *inputs_; }
  Rows rows(int first, int count) const { return {inputs_.get(), first, count}; }

  // Writes other random rows, without uploading them.
  void Fill(uint64_t seed) const;
  std::vector<float> Download(Weights which = Weights::kOnline) const;

  // With a predictor made for the purpose.
  std::vector<float> Predict(int first, int count) const;
  // Without a loss in `spec`, for BackpropLoss, whose labels a Batch has.
  std::unique_ptr<Trainer> MakeTrainer(TrainerSpec spec) const;
  void Submit(Trainer& trainer, const Batch& batch) const;
  TrainingResult Train(Trainer& trainer, const Batch& batch) const;

 private:
  SharedModel model_;
  Formula loss_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<InputBuffer> inputs_;
};

// Writes random values to all of its rows, without uploading them.
void FillRows(InputBuffer& buffer, const InputSpec& input, uint64_t seed);

std::vector<float> Outputs(Predictor& predictor, const std::vector<Rows>& parts);

// How far the weights are from `start`. To compare that is far stricter than to compare them.
std::vector<float> Moved(const Rig& rig, const std::vector<float>& start,
                         Weights which = Weights::kOnline);

// Seeded values for every parameter, with zeros in the gaps.
std::vector<float> RandomGradient(const Architecture& architecture, uint64_t seed);

}  // namespace hogpen

#endif  // HOGPEN_TESTS_ENGINES_ENGINE_SUITE_H_
