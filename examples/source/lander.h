// Steer a rocket to the origin and hover there, by the rules of examples/compiled/lander.py.
#ifndef HOGPEN_EXAMPLES_SOURCE_LANDER_H_
#define HOGPEN_EXAMPLES_SOURCE_LANDER_H_

#include "hogpen_env.h"

struct Lander {
  static constexpr float kGravity = 1.6F;
  static constexpr float kThrust = 4;
  static constexpr float kTorque = 3;
  static constexpr float kTimeStep = 0.1F;

  static constexpr std::array kShape = {7};
  static constexpr int kContinuousActions = 2;  // Throttle and torque.

  HOGPEN_ANY_DEVICE void Reset(hogpen::Chance& chance) {
    x = chance.Uniform(-2, 2);
    y = chance.Uniform(-2, 2);
  }

  HOGPEN_ANY_DEVICE hogpen::Outcome Step(const float* action, hogpen::Chance& /*chance*/) {
    const float throttle = (action[0] + 1) / 2;
    spin += ((kTorque * action[1]) - spin) * kTimeStep;
    angle += spin * kTimeStep;
    vx -= kThrust * throttle * sinf(angle) * kTimeStep;
    vy += ((kThrust * throttle * cosf(angle)) - kGravity) * kTimeStep;
    x += vx * kTimeStep;
    y += vy * kTimeStep;
    const float distance = hypotf(x, y);
    return {.reward = 1 / (1 + distance), .terminated = distance > 6, .truncated = ++steps >= 200};
  }

  HOGPEN_ANY_DEVICE void Observe(float* observation) const {
    for (const float value : std::array{x, y, vx, vy, sinf(angle), cosf(angle), spin})
      *observation++ = value;
  }

  float x = 0;
  float y = 0;
  float vx = 0;
  float vy = 0;
  float angle = 0;
  float spin = 0;
  int steps = 0;
};

HOGPEN_ENVIRONMENT(Lander)

#endif  // HOGPEN_EXAMPLES_SOURCE_LANDER_H_
