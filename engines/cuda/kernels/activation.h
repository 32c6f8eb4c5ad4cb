// The operations of the family Activation, and their slopes.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ACTIVATION_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ACTIVATION_H_

#include <cmath>
#include <cstdint>

#include "common/any_device.h"

namespace hogpen::fused {

struct ExactMath {
  HOGPEN_ANY_DEVICE static float Exp(float x) { return expf(x); }
  HOGPEN_ANY_DEVICE static float ExpLessOne(float x) { return expm1f(x); }
  HOGPEN_ANY_DEVICE static float Tanh(float x) { return tanhf(x); }
  HOGPEN_ANY_DEVICE static float Sigmoid(float x) { return 1 / (1 + expf(-x)); }
  // The sigmoid as a factor of x, and the normal distribution function.
  HOGPEN_ANY_DEVICE static float Gate(float x) { return Sigmoid(x); }
  HOGPEN_ANY_DEVICE static float Normal(float x) { return 0.5F * (1 + erff(x * 0.70710678F)); }
};

struct Activation {
  // The slope of those before kExp follows from their result, if `a` is not negative.
  enum Kind : uint8_t {
    kNone,
    kRelu,
    kLeakyRelu,
    kElu,
    kSigmoid,
    kTanh,
    kExp,
    kReciprocal,
    kScale,
    kClamp,
    kGelu,
    kGeluTanh,
    kSilu
  };

  HOGPEN_ANY_DEVICE constexpr bool can_be_fused() const { return kind < kExp && a >= 0; }

  // These two are for one that can_be_fused.
  template <typename Math = ExactMath>
  HOGPEN_ANY_DEVICE float Fused(float x) const {
    switch (kind) {
      case kRelu:
        return x < 0 ? 0 : x;
      case kLeakyRelu:
        return x < 0 ? a * x : x;
      case kElu:
        return x < 0 ? a * Math::ExpLessOne(x) : x;
      case kSigmoid:
        return Math::Sigmoid(x);
      case kTanh:
        return Math::Tanh(x);
      default:
        return x;
    }
  }
  // The gradient of x, from that of the result.
  HOGPEN_ANY_DEVICE float FusedBack(float gradient, float y) const {
    switch (kind) {
      case kRelu:
        return y <= 0 ? 0 : gradient;
      case kLeakyRelu:
        return y > 0 ? gradient : a * gradient;
      case kElu:
        return y > 0 ? gradient : (y + a) * gradient;
      case kSigmoid:
        return gradient * y * (1 - y);
      case kTanh:
        return gradient * fmaf(-y, y, 1);
      default:
        return gradient;
    }
  }

  template <typename Math>
  HOGPEN_ANY_DEVICE float Of(float x) const {
    switch (kind) {
      case kExp:
        return Math::Exp(x);
      case kReciprocal:
        return 1 / x;
      case kScale:
        return (a * x) + b;
      case kClamp:
        return x < a ? (a > b ? b : a) : (x > b ? b : x);
      case kGelu:
        return x * Math::Normal(x);
      case kGeluTanh:
        return 0.5F * x * (1 + Math::Tanh(kRootTwoOverPi * (x + (kCubic * x * x * x))));
      case kSilu:
        return x * Math::Gate(x);
      default:
        return Fused<Math>(x);
    }
  }
  template <typename Math>
  HOGPEN_ANY_DEVICE float Slope(float x) const {
    switch (kind) {
      case kLeakyRelu:
        return x > 0 ? 1 : a;
      case kElu:
        return x > 0 ? 1 : a * Math::Exp(x);
      case kExp:
        return Math::Exp(x);
      case kReciprocal:
        return -1 / (x * x);
      case kScale:
        return a;
      case kClamp:
        return x >= a && x <= b ? 1 : 0;
      case kGelu:
        return fmaf(0.5F * kRootTwoOverPi * x, Math::Exp(-0.5F * x * x), Math::Normal(x));
      case kGeluTanh: {
        const float t = Math::Tanh(kRootTwoOverPi * (x + (kCubic * x * x * x)));
        return 0.5F * (1 + t + (x * (1 - (t * t)) * kRootTwoOverPi * (1 + (3 * kCubic * x * x))));
      }
      case kSilu:
        return Math::Gate(x) * fmaf(x, 1 - Math::Gate(x), 1);
      default:
        return FusedBack(1, Fused<Math>(x));
    }
  }

  static constexpr float kRootTwoOverPi = 0.79788456F;
  static constexpr float kCubic = 0.044715F;

  Kind kind = kNone;
  float a = 0;
  float b = 0;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ACTIVATION_H_
