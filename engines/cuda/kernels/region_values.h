// The operations of a region that work value by value, or move values about.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_REGION_VALUES_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_REGION_VALUES_H_

#include <cmath>
#include <cstdint>

#include "engines/cuda/kernels/activation.h"
#include "engines/cuda/kernels/region.h"

namespace hogpen::fused {

// Good to about three digits, which is enough for a result that is rounded to bfloat16.
struct RoughMath {
  __device__ static float Exp(float x) { return RoughExp(x); }
  __device__ static float ExpLessOne(float x) { return RoughExp(x) - 1; }
  __device__ static float Tanh(float x) { return RoughTanh(x); }
  __device__ static float Sigmoid(float x) { return RoughReciprocal(1 + RoughExp(-x)); }
  __device__ static float Gate(float x) { return fmaf(0.5F, RoughTanh(0.5F * x), 0.5F); }
  // The cubic with the least error, which is 1.5e-4.
  __device__ static float Normal(float x) {
    return fmaf(0.5F, RoughTanh(x * fmaf(0.0353F * x, x, 0.7988F)), 0.5F);
  }
};

template <typename Function, int kCount, typename... More>
__device__ Floats<kCount> Apply(const Function& function, Floats<kCount> first,
                                const More&... more) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) first[i] = function(first[i], more[i]...);
  return first;
}

template <int kCount>
__device__ Floats<kCount> operator+(const Floats<kCount>& a, const Floats<kCount>& b) {
  return Apply(Plus(), a, b);
}
template <int kCount>
__device__ Floats<kCount> operator*(const Floats<kCount>& a, const Floats<kCount>& b) {
  return Apply([](float x, float y) { return x * y; }, a, b);
}

template <typename Math, int kCount>
__device__ Floats<kCount> Activate(const Activation activation, const Floats<kCount>& x) {
  if (activation.kind == Activation::kRelu) return Apply([](float a) { return Rectified(a); }, x);
  return Apply([&](float a) { return activation.Of<Math>(a); }, x);
}

// `at` is the activation's result if it can_be_fused, and else its input.
template <typename Math, int kCount>
__device__ Floats<kCount> ActivateBack(const Activation activation, const Floats<kCount>& gradient,
                                       const Floats<kCount>& at) {
  return Apply(
      [&](float a, float b) {
        return activation.can_be_fused() ? activation.FusedBack(a, b)
                                         : a * activation.Slope<Math>(b);
      },
      gradient, at);
}

// Of a tensor with a weight for each column, and zeros up to a multiple of 8.
template <int kCount>
__device__ Floats<kCount> Features(const Floats<kCount>& /*given*/, const void* weights,
                                   int column) {
  Floats<kCount> values;
  const auto* const first = static_cast<const float*>(weights) + column;
  if constexpr (kCount == 2) {
    const float2 pair = __ldg(reinterpret_cast<const float2*>(first));
    values = {pair.x, pair.y};
  }
#pragma unroll
  for (int i = 0; i + 4 <= kCount; i += 4) {
    const uint4 four = __ldg(reinterpret_cast<const uint4*>(first + i));
    values[i] = __uint_as_float(four.x);
    values[i + 1] = __uint_as_float(four.y);
    values[i + 2] = __uint_as_float(four.z);
    values[i + 3] = __uint_as_float(four.w);
  }
  return values;
}

template <int kCount>
__device__ Floats<kCount> Affine(const Floats<kCount>& x, const void* weights, const void* biases,
                                 int column) {
  return Apply([](float a, float b, float c) { return fmaf(a, b, c); }, x,
               Features(x, weights, column), Features(x, biases, column));
}

__device__ inline float FloatAt(const void* floats, int index) {
  return __ldg(static_cast<const float*>(floats) + index);
}

// As models/graph/operations/random_mask.h specifies.
template <uint32_t kStep, uint32_t kFirstFactor, uint32_t kSecondFactor>
__device__ bool IsDropped(float key, uint32_t offset, uint32_t place, uint32_t threshold) {
  const auto mix = [](uint32_t x) {
    x = (x ^ (x >> 16)) * kFirstFactor;
    x = (x ^ (x >> 15)) * kSecondFactor;
    return x ^ (x >> 15);
  };
  return mix(mix(__float_as_uint(key) + offset) + (place * kStep)) / 2 < threshold;
}

// `value(row, place)` gives kRun of the results.
template <int kEach, int kWidth, int kRun, typename Block, typename Value, typename Sink>
__device__ void Gather(const Block& block, const Value& value, const Sink& sink) {
  block.template ForEachRun<kEach, kWidth>([&](unsigned line, int column) {
    Eight values;
#pragma unroll
    for (int i = 0; i < 8; i += kRun) {
      if (kWidth % 8 != 0 && column + i >= kWidth) continue;
      const Floats<kRun> run = value(line / kEach, (line % kEach * kWidth) + column + i);
#pragma unroll
      for (int j = 0; j < kRun; ++j) values[i + j] = run[j];
    }
    sink(line, column, values);
  });
}

// For each run of a row's kSize results, a list of kLength entries. A negative one is none.
template <int kSize, int kRun, int kLength>
struct Lists {
  __device__ explicit Lists(const void* entries) : table(entries) {}

  // Calls `each` with every entry's number in its list, the entry, and whether it is one.
  template <typename Each>
  __device__ void ForEach(unsigned place, const Each& each) const {
#pragma unroll 9
    for (int i = 0; i < kLength; ++i) {
      const int entry =
          __ldg(static_cast<const int32_t*>(table) + (i * (kSize / kRun)) + (place / kRun));
      each(i, entry < 0 ? 0 : entry, entry >= 0);
    }
  }

  // The entries are places for `source(row, place)`.
  template <typename Source>
  __device__ Floats<kRun> Sum(int row, int place, float scale, const Source& source) const {
    Floats<kRun> sum;
    ForEach(place, [&](int /*number*/, int entry, bool real) {
      sum = Apply([&](float a, float b) { return real ? a + b : a; }, sum, source(row, entry));
    });
    return Apply([&](float a) { return a * scale; }, sum);
  }

  // The first of the largest values, or else its number in the list.
  template <bool kNumber, typename Source>
  __device__ Floats<kRun> Largest(int row, int place, const Source& source) const {
    Floats<kRun> largest;
    Floats<kRun> numbers;
    ForEach(place, [&](int number, int entry, bool real) {
      const Floats<kRun> values = source(row, entry);
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        if (!real || (number > 0 && !(values[i] > largest[i]) && !std::isnan(values[i]))) continue;
        largest[i] = values[i];
        numbers[i] = static_cast<float>(number);
      }
    });
    return kNumber ? numbers : largest;
  }

  // The gradient of that. An entry is a place times kNumbers, plus a number in that place's list.
  template <int kNumbers, typename Gradient, typename Numbers>
  __device__ Floats<kRun> Chosen(int row, int place, const Gradient& gradient,
                                 const Numbers& numbers) const {
    Floats<kRun> sum;
    ForEach(place, [&](int /*number*/, unsigned entry, bool real) {
      const auto own = static_cast<float>(entry % kNumbers);
      sum = Apply([&](float a, float b, float number) { return real && number == own ? a + b : a; },
                  sum, gradient.template At<kRun>(row, entry / kNumbers),
                  numbers.template At<kRun>(row, entry / kNumbers));
    });
    return sum;
  }

  const void* table;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_REGION_VALUES_H_
