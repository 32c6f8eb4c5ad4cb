// The batches of a buffer with a Prefetch, in the promised order.
#ifndef HOGPEN_ENGINES_CUDA_PREFETCH_ORDER_H_
#define HOGPEN_ENGINES_CUDA_PREFETCH_ORDER_H_

#include <algorithm>
#include <cstdint>
#include <string>

#include "common/error.h"
#include "engines/input_buffer.h"

namespace hogpen {

class PrefetchOrder {
 public:
  explicit PrefetchOrder(const InputBufferSpec& spec) : spec_(spec) {
    if (spec.residence != Residence::kHost || spec.prefetch.batch_rows < 1) {
      throw RunError("a prefetched buffer must be on the host, with 1 row or more in a batch");
    }
  }

  int64_t first() const { return first_; }
  int64_t count() const {
    return std::min<int64_t>(spec_.prefetch.batch_rows, spec_.rows - first_);
  }
  void Advance() { first_ = (first_ + count()) % spec_.rows; }

  // Advances, unless other rows were due.
  void Take(int64_t first, int rows) {
    if (first != first_ || rows > count()) {
      throw RunError("a prefetched buffer expected up to " + std::to_string(count()) +
                     " rows from row " + std::to_string(first_) + ", not " + std::to_string(rows) +
                     " from row " + std::to_string(first));
    }
    Advance();
  }

 private:
  InputBufferSpec spec_;
  int64_t first_ = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_CUDA_PREFETCH_ORDER_H_
