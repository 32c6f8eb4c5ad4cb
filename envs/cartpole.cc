#include "envs/cartpole.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace hogpen {
namespace {

// SI units. The equations of motion are those of Barto, Sutton and Anderson (1983), without
// friction, integrated by Euler's method.
constexpr double kGravity = 9.8;
constexpr double kPoleMass = 0.1;
constexpr double kTotalMass = kPoleMass + 1.0;
constexpr double kHalfLength = 0.5;
constexpr double kPoleMoment = kPoleMass * kHalfLength;
constexpr double kForce = 10.0;
constexpr double kTimeStep = 0.02;
constexpr double kPositionLimit = 2.4;
constexpr double kAngleLimit = 12 * 2 * std::numbers::pi / 360;
constexpr int kStepLimit = 500;

class CartPoleEnvironment : public Environment {
 public:
  void Reset(Random& random) override {
    for (double& value : state_) value = random.Uniform(-0.05F, 0.05F);
    steps_ = 0;
  }

  Outcome Step(int action, Random& /*random*/) override {
    auto& [position, velocity, angle, spin] = state_;
    const double cosine = std::cos(angle);
    const double sine = std::sin(angle);
    const double push =
        ((action == 1 ? kForce : -kForce) + (kPoleMoment * (spin * spin) * sine)) / kTotalMass;
    const double angular_acceleration =
        ((kGravity * sine) - (cosine * push)) /
        (kHalfLength * ((4.0 / 3.0) - (kPoleMass * (cosine * cosine) / kTotalMass)));
    const double acceleration = push - (kPoleMoment * angular_acceleration * cosine / kTotalMass);
    position += kTimeStep * velocity;
    velocity += kTimeStep * acceleration;
    angle += kTimeStep * spin;
    spin += kTimeStep * angular_acceleration;
    return {.reward = 1.0F,
            .terminated = std::abs(position) > kPositionLimit || std::abs(angle) > kAngleLimit,
            .truncated = ++steps_ == kStepLimit};
  }

  void Observe(std::span<std::byte> observation) const override {
    std::ranges::copy(state_, reinterpret_cast<float*>(observation.data()));
  }

 private:
  std::array<double, 4> state_{};
  int steps_ = 0;
};

}  // namespace

EnvironmentKind CartPole() {
  return KindOf({.shape = {4}}, 2, std::make_unique<CartPoleEnvironment>);
}

}  // namespace hogpen
