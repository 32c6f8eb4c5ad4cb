// A policy over any action space: independent categorical choices and a diagonal Gaussian.
//
// A row of the model's outputs has the logits of each choice, the Gaussian's means, the state's
// value, and the Gaussian's log standard deviations. If it is squashed there is no value, and a
// draw goes through tanh; only Mode and Sample are for such a one.
#ifndef HOGPEN_OBJECTIVES_DISTRIBUTION_H_
#define HOGPEN_OBJECTIVES_DISTRIBUTION_H_

#include <array>
#include <cmath>
#include <cstdint>

#include "common/any_device.h"
#include "common/spaces/table_view.h"
#include "objectives/categorical.h"

namespace hogpen {

// An action as the policy drew it: before any start is added, and before scaling and clipping.
struct PolicyAction {
  const int32_t* choices = nullptr;
  const float* sample = nullptr;
  const uint8_t* mask = nullptr;  // Read only if the distribution is masked.
};

// How much a loss falls with a rise of the log-probability, and of the entropy. Or else those two.
struct PolicyTerms {
  float log_probability = 0;
  float entropy = 0;
};

// A plain value, so that it can be copied to shared memory and to a GPU.
struct Distribution {
  // Consecutive choices of one size.
  struct Run {
    int32_t count = 0;
    int32_t size = 0;
  };
  // Consecutive runs, whose pattern comes so many times, as for each cell of a grid.
  struct Block {
    int32_t first_run = 0;
    int32_t runs = 0;
    int32_t times = 0;
  };

  static constexpr int kMaxRuns = 64;
  static constexpr int kMaxBlocks = 8;
  static constexpr float kHalfLogTwoPi = 0.918938533F;
  // The limits of the log standard deviation, if it is squashed.
  static constexpr float kLeastLogStd = -20;
  static constexpr float kMostLogStd = 2;

  int32_t choices = 0;
  int32_t logits = 0;
  int32_t continuous = 0;
  bool masked = false;
  bool squashed = false;
  int32_t block_count = 0;
  std::array<Block, kMaxBlocks> blocks{};
  std::array<Run, kMaxRuns> runs{};

  // Gives it choices of these sizes. False if their pattern does not fit. For the host.
  bool SetChoices(const int64_t* sizes, int count);

  // Places in a row of outputs.
  HOGPEN_ANY_DEVICE int mean_at(int i) const { return logits + i; }
  HOGPEN_ANY_DEVICE int value_at() const { return logits + continuous; }
  HOGPEN_ANY_DEVICE int log_std_at(int i) const { return value_at() + (squashed ? 0 : 1) + i; }

  // Calls `each` with the number of each choice, its Categorical and the place of its logits.
  template <typename Each>
  HOGPEN_ANY_DEVICE void ForEachChoice(const float* outputs, const uint8_t* mask, Each each) const {
    for (int block = 0, index = 0, first = 0; block < block_count; ++block) {
      for (int time = 0; time < blocks[block].times; ++time) {
        for (int k = 0; k < blocks[block].runs; ++k) {
          const Run run = runs[blocks[block].first_run + k];
          for (int i = 0; i < run.count; ++i, first += run.size) {
            each(index++, Categorical{outputs + first, masked ? mask + first : nullptr, run.size},
                 first);
          }
        }
      }
    }
  }

  // The most likely action. It needs only the outputs before the value.
  HOGPEN_ANY_DEVICE void Mode(const float* outputs, const uint8_t* mask, int32_t* chosen,
                              float* sample) const {
    ForEachChoice(outputs, mask,
                  [&](int i, Categorical choice, int) { chosen[i] = choice.Mode(); });
    for (int i = 0; i < continuous; ++i)
      sample[i] = squashed ? tanhf(outputs[mean_at(i)]) : outputs[mean_at(i)];
  }

  // `scratch` has `logits` floats.
  template <typename Generator>
  HOGPEN_ANY_DEVICE void Sample(const float* outputs, const uint8_t* mask, Generator& random,
                                float* scratch, int32_t* chosen, float* sample) const {
    ForEachChoice(outputs, mask, [&](int i, Categorical choice, int) {
      chosen[i] = choice.Sample(random, scratch);
    });
    for (int i = 0; i < continuous; ++i) {
      const float given = outputs[log_std_at(i)];
      const float log_std = squashed ? fminf(fmaxf(given, kLeastLogStd), kMostLogStd) : given;
      const float draw = outputs[mean_at(i)] + (expf(log_std) * random.Normal());
      sample[i] = squashed ? tanhf(draw) : draw;
    }
  }

  HOGPEN_ANY_DEVICE float LogProbability(const float* outputs, const PolicyAction& action) const {
    float sum = 0;
    ForEachChoice(outputs, action.mask, [&](int i, Categorical choice, int) {
      sum += choice.LogProbability(action.choices[i]);
    });
    for (int i = 0; i < continuous; ++i) {
      const float log_std = outputs[log_std_at(i)];
      const float z = (action.sample[i] - outputs[mean_at(i)]) * expf(-log_std);
      sum -= (0.5F * z * z) + log_std + kHalfLogTwoPi;
    }
    return sum;
  }

  // Returns the action's log-probability and the policy's entropy. For every output but the value,
  // writes `share` times the gradient of minus their sum, weighted by `weights`.
  HOGPEN_ANY_DEVICE PolicyTerms Differentiate(const float* outputs, const PolicyAction& action,
                                              PolicyTerms weights, float share,
                                              float* gradient) const {
    PolicyTerms terms;
    ForEachChoice(outputs, action.mask, [&](int index, Categorical choice, int first) {
      float* const chances = gradient + first;
      const float largest = choice.logits[choice.Mode()];
      float total = 0;
      for (int i = 0; i < choice.size; ++i) total += chances[i] = choice.Weight(i, largest);
      const float log_total = largest + logf(total);
      const auto log_chance = [&](int i) {
        return chances[i] == 0 ? 0 : choice.logits[i] - log_total;
      };
      float entropy = 0;
      for (int i = 0; i < choice.size; ++i) {
        chances[i] /= total;
        entropy -= chances[i] * log_chance(i);
      }
      for (int i = 0; i < choice.size; ++i) {
        const float taken = i == action.choices[index] ? 1 : 0;
        chances[i] = share * ((weights.log_probability * (chances[i] - taken)) +
                              (weights.entropy * chances[i] * (log_chance(i) + entropy)));
      }
      terms.log_probability += choice.logits[action.choices[index]] - log_total;
      terms.entropy += entropy;
    });
    for (int i = 0; i < continuous; ++i) {
      const float log_std = outputs[log_std_at(i)];
      const float precision = expf(-log_std);
      const float z = (action.sample[i] - outputs[mean_at(i)]) * precision;
      gradient[mean_at(i)] = -share * weights.log_probability * z * precision;
      gradient[log_std_at(i)] =
          -share * ((weights.log_probability * ((z * z) - 1)) + weights.entropy);
      terms.log_probability -= (0.5F * z * z) + log_std + kHalfLogTwoPi;
      terms.entropy += log_std + 0.5F + kHalfLogTwoPi;
    }
    return terms;
  }
};

// The columns that a table of actions starts with.
Columns ActionColumns(const Distribution& policy);

HOGPEN_ANY_DEVICE inline PolicyAction ActionIn(const TableView& table, int64_t row) {
  return {table.row<int32_t>(0, row), table.row<float>(1, row), table.row<uint8_t>(2, row)};
}

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_DISTRIBUTION_H_
