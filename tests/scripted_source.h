#ifndef HOGPEN_TESTS_SCRIPTED_SOURCE_H_
#define HOGPEN_TESTS_SCRIPTED_SOURCE_H_

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "gpu/batch.h"

namespace hogpen::gpu {

// make(0) to make(count - 1); without a count, for ever.
inline std::unique_ptr<BatchSource> ScriptedSource(std::optional<int64_t> count,
                                                   std::function<Batch(int)> make) {
  struct Source : BatchSource {
    std::optional<Batch> Next() override {
      if (next == count) return std::nullopt;
      return make(next++);
    }
    void Reset() override { next = 0; }
    std::optional<int64_t> size() const override { return count; }

    std::optional<int64_t> count;
    std::function<Batch(int)> make;
    int next = 0;
  };
  auto source = std::make_unique<Source>();
  source->count = count;
  source->make = std::move(make);
  return source;
}

}  // namespace hogpen::gpu

#endif  // HOGPEN_TESTS_SCRIPTED_SOURCE_H_
