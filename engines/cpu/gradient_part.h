// What one actor has of a gradient that several compute. See engines/cpu/split_gradient.h.
#ifndef HOGPEN_ENGINES_CPU_GRADIENT_PART_H_
#define HOGPEN_ENGINES_CPU_GRADIENT_PART_H_

#include <cstdint>
#include <span>
#include <vector>

namespace hogpen::cpu {

// In place of a linear layer's weight gradient, which is transpose(dy) * x. Both are dense rows.
struct Factors {
  int tensor = 0;  // Among the parameters of Architecture::training().
  std::span<float> x;
  std::span<float> dy;  // Zeros after the last row that there is.
};

// A sum over the actor's rows, and not a mean.
struct GradientPart {
  std::span<float> flat;                 // Laid out like the weights, and followed by slack.
  std::vector<std::span<float>> direct;  // All of that but the matrices that have factors.
  std::vector<Factors> factors;
};

// The weights that the `index`th of `count` actors updates. Its ends are on cache lines.
struct WeightSlice {
  int64_t first = 0;
  int64_t end = 0;
  int index = 0;
  int count = 1;
};

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_GRADIENT_PART_H_
