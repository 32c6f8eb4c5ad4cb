// Seeded random models with awkward sizes, and batches for them.
#ifndef HOGPEN_TESTS_ENGINES_CPU_SCENARIO_H_
#define HOGPEN_TESTS_ENGINES_CPU_SCENARIO_H_

#include <cstdint>
#include <string>
#include <vector>

#include "common/random.h"
#include "engines/engine.h"
#include "models/shared/shared_model.h"

namespace hogpen {

class Scenario {
 public:
  explicit Scenario(uint64_t seed);
  Scenario(uint64_t seed, Architecture architecture, int rows);

  const SharedModel& model() const { return model_; }
  int rows() const { return static_cast<int>(order_.size()); }
  Rows all_rows() { return {.buffer = &inputs_, .count = rows()}; }
  const Formula* loss() const { return &loss_; }
  TrainingBatch batch();
  InputBuffer& inputs() { return inputs_; }
  std::span<int32_t> actions() const { return labels_.column<int32_t>(labels_.Find("choices")); }
  std::span<float> targets() const { return labels_.column<float>(labels_.Find("target")); }
  std::string Describe() const;

 private:
  SharedModel model_;
  InputBuffer inputs_;
  std::vector<int32_t> order_;
  Formula loss_;
  Table labels_;
};

}  // namespace hogpen

#endif  // HOGPEN_TESTS_ENGINES_CPU_SCENARIO_H_
