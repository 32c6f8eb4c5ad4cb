// Usage: fma_peak THREADS SECONDS
// Prints, as JSON, the float32 operations a second that so many threads reach together with the
// widest multiply-add that the CPU has.

#include <immintrin.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace hogpen {
namespace {

// More than latency times units (at most 5 x 2), so that no unit waits for a result, and few enough
// to stay in 16 registers with the two operands.
constexpr int kChains = 12;
constexpr int kRounds = 1 << 14;
// x = x * kFactor + term settles at twice the term, far from overflow and from denormals.
constexpr float kFactor = 0.5F;

// Each kernel starts every chain from a different value and returns their sum, so that the compiler
// can neither merge nor drop any. A template cannot take its target from a parameter.

__attribute__((target("avx512f"))) float Avx512(float term) {
  __m512 chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = _mm512_set1_ps(term + i);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll kChains
    for (__m512& x : chains) x = _mm512_fmadd_ps(x, _mm512_set1_ps(kFactor), _mm512_set1_ps(term));
  }
  for (int i = 1; i < kChains; ++i) chains[0] += chains[i];
  return chains[0][0];
}

__attribute__((target("avx2,fma"))) float Avx2(float term) {
  __m256 chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = _mm256_set1_ps(term + i);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll kChains
    for (__m256& x : chains) x = _mm256_fmadd_ps(x, _mm256_set1_ps(kFactor), _mm256_set1_ps(term));
  }
  for (int i = 1; i < kChains; ++i) chains[0] += chains[i];
  return chains[0][0];
}

// Every x86-64 CPU has SSE, which multiplies and adds in two instructions.
float Portable(float term) {
  __m128 chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = _mm_set1_ps(term + i);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll kChains
    for (__m128& x : chains) x = _mm_add_ps(_mm_mul_ps(x, _mm_set1_ps(kFactor)), _mm_set1_ps(term));
  }
  for (int i = 1; i < kChains; ++i) chains[0] += chains[i];
  return chains[0][0];
}

struct Kernel {
  const char* instruction_set;
  int lanes;
  float (*run)(float term);
};

Kernel WidestKernel() {
  if (__builtin_cpu_supports("avx512f")) return {"AVX-512", 16, Avx512};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return {"AVX2", 8, Avx2};
  return {"portable", 4, Portable};
}

double FlopsPerSecond(const Kernel& kernel, int64_t thread_count, double seconds) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  // Only a count: it orders nothing.
  std::atomic<int64_t> calls = 0;
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int64_t i = 0; i < thread_count; ++i) {
    threads.emplace_back([&](const std::stop_token& stop) {
      volatile float term = 1;
      while (!stop.stop_requested()) {
        term = kernel.run(term) / (2 * kChains);
        calls.fetch_add(1, std::memory_order_relaxed);
      }
    });
  }
  // Lets the threads spread over the cores, and the clock rate settle under the load.
  std::this_thread::sleep_for(Seconds(seconds / 4));
  const Clock::time_point start = Clock::now();
  calls.store(0, std::memory_order_relaxed);
  std::this_thread::sleep_for(Seconds(seconds));
  const double flops =
      2.0 * kernel.lanes * kChains * kRounds * calls.load(std::memory_order_relaxed);
  return flops / Seconds(Clock::now() - start).count();
}

}  // namespace
}  // namespace hogpen

int main(int argc, char** argv) {
  const int64_t threads = argc == 3 ? std::strtoll(argv[1], nullptr, 10) : 0;
  const double seconds = argc == 3 ? std::strtod(argv[2], nullptr) : 0;
  if (threads < 1 || !(seconds > 0)) {
    std::fputs("usage: fma_peak THREADS SECONDS (both above 0)\n", stderr);
    return 2;
  }
  const hogpen::Kernel kernel = hogpen::WidestKernel();
  std::printf("{\"instruction_set\": \"%s\", \"flops\": %.0f}\n", kernel.instruction_set,
              hogpen::FlopsPerSecond(kernel, threads, seconds));
  return 0;
}
