// A script whose every request says what its answer must be.
#ifndef HOGPEN_TESTS_SELF_CHECKING_SCRIPT_H_
#define HOGPEN_TESTS_SELF_CHECKING_SCRIPT_H_

#include <chrono>
#include <cmath>
#include <stdexcept>
#include <string>
#include <thread>

#include "tests/scripted_task.h"

namespace hogpen {

// Submits requests of random sizes, in two parts, after random delays, until the steps run out. An
// answer that is stale, or someone else's, fails the actor.
inline Routine CheckOwnAnswers(Stage& stage) {
  const SharedModel& model = stage.context.engine.model();
  const std::vector<NamedTensor> tensors = model.architecture().Tensors();
  const float weight = model.weights(Weights::kOnline)[tensors[0].slot.offset];
  const float bias = model.weights(Weights::kOnline)[tensors[1].slot.offset];
  Random random(stage.context.Key(Purpose::kInput));
  while (stage.context.Claim(1) > 0) {
    const int rows = 1 + random.Below(Stage::kRows);
    const std::span<float> inputs = stage.inputs->floats(0, rows);
    for (float& input : inputs) input = random.Uniform(-100, 100);
    const int split = random.Below(rows);
    const std::vector<Rows> parts = {{stage.inputs.get(), 0, split},
                                     {stage.inputs.get(), split, rows - split}};
    stage.predictor->Submit(parts);
    if (random.Below(16) == 0) {
      std::this_thread::sleep_for(std::chrono::microseconds(random.Below(300)));
    }
    co_yield *stage.predictor;
    if (std::ssize(stage.predictor->outputs()) != rows) throw std::runtime_error("wrong size");
    for (int row = 0; row < rows; ++row) {
      const float error = stage.predictor->outputs()[row] - ((weight * inputs[row]) + bias);
      if (!(std::abs(error) < 1e-3)) throw std::runtime_error("off by " + std::to_string(error));
    }
    stage.context.record().steps.Add(1);
  }
}

}  // namespace hogpen

#endif  // HOGPEN_TESTS_SELF_CHECKING_SCRIPT_H_
