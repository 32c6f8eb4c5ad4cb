// Activations, and other functions of each value alone.
#include "engines/cpu/kernels/exponential.h"
#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

// The standard normal distribution's, by formula 7.1.26 of Abramowitz and Stegun.
Vector CumulativeNormal(Vector x) {
  const Vector size = x < 0 ? -x : x;
  const Vector t = 1.0F / (1.0F + (size * (0.3275911F * 0.70710678F)));
  Vector sum = (t * 1.061405429F) - 1.453152027F;
  sum = (sum * t) + 1.421413741F;
  sum = (sum * t) - 0.284496736F;
  sum = (sum * t) + 0.254829592F;
  const Vector tail = 0.5F * sum * t * Exp(-0.5F * x * x);
  return x < 0 ? tail : 1.0F - tail;
}

// Of the GELU that approximates that distribution by a tanh (Hendrycks and Gimpel, 2016).
constexpr float kGeluScale = 0.79788456F;
constexpr float kGeluCubic = 0.044715F;
Vector GeluTanh(Vector x) { return Tanh(kGeluScale * x * (1.0F + (kGeluCubic * x * x))); }

// Calls `with` with the activation's y(x), and its dx(x, y, dy).
template <typename With>
[[gnu::always_inline]] inline void Choose(const Activation& activation, With with) {
  const float a = activation.a;
  const float b = activation.b;
  switch (activation.kind) {
    case Operation::kLeakyRelu:
      return with([=](Vector x) { return x > 0 ? x : a * x; },
                  [=](Vector x, Vector /*y*/, Vector dy) { return x > 0 ? dy : a * dy; });
    case Operation::kElu:
      return with([=](Vector x) { return x > 0 ? x : a * Exp(x, -1); },
                  [=](Vector x, Vector y, Vector dy) { return x > 0 ? dy : dy * (y + a); });
    case Operation::kGelu:
      return with([](Vector x) { return x * CumulativeNormal(x); },
                  [](Vector x, Vector /*y*/, Vector dy) {
                    return dy * (CumulativeNormal(x) + (x * 0.39894228F * Exp(-0.5F * x * x)));
                  });
    case Operation::kGeluTanh:
      return with([](Vector x) { return 0.5F * x * (1.0F + GeluTanh(x)); },
                  [](Vector x, Vector /*y*/, Vector dy) {
                    const Vector t = GeluTanh(x);
                    const Vector slope = kGeluScale * (1.0F + (3 * kGeluCubic * x * x));
                    return 0.5F * dy * (1.0F + t + (x * (1.0F - (t * t)) * slope));
                  });
    case Operation::kSilu:
      return with(
          [](Vector x) { return x * Sigmoid(x); },
          [](Vector x, Vector y, Vector dy) { return dy * (y + (Sigmoid(x) * (1.0F - y))); });
    case Operation::kSigmoid:
      return with([](Vector x) { return Sigmoid(x); },
                  [](Vector /*x*/, Vector y, Vector dy) { return dy * y * (1.0F - y); });
    case Operation::kTanh:
      return with([](Vector x) { return Tanh(x); },
                  [](Vector /*x*/, Vector y, Vector dy) { return dy * (1.0F - (y * y)); });
    case Operation::kExp:
      return with([](Vector x) { return Exp(x); },
                  [](Vector /*x*/, Vector y, Vector dy) { return dy * y; });
    case Operation::kReciprocal:
      return with([](Vector x) { return 1.0F / x; },
                  [](Vector /*x*/, Vector y, Vector dy) { return -dy * y * y; });
    case Operation::kClamp:
      return with([=](Vector x) { return Clamp(x, a, b); },
                  [](Vector x, Vector y, Vector dy) { return x == y ? dy : Vector{}; });
    case Operation::kScale:
      return with([=](Vector x) { return (a * x) + b; },
                  [=](Vector /*x*/, Vector /*y*/, Vector dy) { return a * dy; });
    default:
      return with([](Vector x) { return Rectify(x); },
                  [](Vector /*x*/, Vector y, Vector dy) { return y <= 0 ? Vector{} : dy; });
  }
}

}  // namespace

void ApplyActivation(const Activation& activation, const float* x, int64_t size, float* y) {
  Choose(activation, [=](auto forward, auto /*backward*/) {
    for (int64_t i = 0; i < size; i += kLanes) Store(forward(Load(x + i)), y + i);
  });
}

void ActivationBackward(const Activation& activation, const float* x, const float* y,
                        const float* dy, int64_t size, float* dx) {
  Choose(activation, [=](auto /*forward*/, auto backward) {
    for (int64_t i = 0; i < size; i += kLanes) {
      Store(backward(Load(x + i), Load(y + i), Load(dy + i)), dx + i);
    }
  });
}

}  // namespace hogpen::cpu::HOGPEN_ISA
