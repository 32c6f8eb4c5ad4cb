// Has this thread treat denormals as zeros while it lives. The moments of a dead unit decay into
// that range, where some processors take a hundred times as long.
#ifndef HOGPEN_ENGINES_CPU_FLUSH_DENORMALS_H_
#define HOGPEN_ENGINES_CPU_FLUSH_DENORMALS_H_

#include <xmmintrin.h>

namespace hogpen::cpu {

class FlushDenormals {
 public:
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushResults | kFlushOperands); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushResults = 1U << 15;
  static constexpr unsigned kFlushOperands = 1U << 6;

  unsigned saved_;
};

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_FLUSH_DENORMALS_H_
