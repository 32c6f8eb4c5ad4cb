// A batch of data: a tensor, or lists and maps of them to any depth.
#ifndef HOGPEN_GPU_BATCH_H_
#define HOGPEN_GPU_BATCH_H_

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace hogpen::gpu {

class Batch {
 public:
  using List = std::vector<Batch>;
  using Map = std::map<std::string, Batch>;

  // Implicit, so that a nested batch can be written as it looks.
  // NOLINTBEGIN(google-explicit-constructor)
  Batch(at::Tensor tensor) : value_(std::move(tensor)) {}
  Batch(List list) : value_(std::move(list)) {}
  Batch(Map map) : value_(std::move(map)) {}
  // NOLINTEND(google-explicit-constructor)

  // Each throws std::invalid_argument if the batch is one of the other two.
  const at::Tensor& tensor() const;
  const List& list() const;
  const Map& map() const;

  // The same nesting, with `change(tensor)` for each tensor that is defined.
  Batch Transform(const std::function<at::Tensor(const at::Tensor&)>& change) const;
  void ForEach(const std::function<void(const at::Tensor&)>& visit) const;

 private:
  template <typename T>
  const T& As(const char* expected) const;

  std::variant<at::Tensor, List, Map> value_;
};

// Batches, one after another. It is called by one thread at a time, but not always the same.
class BatchSource {
 public:
  BatchSource() = default;
  BatchSource(const BatchSource&) = delete;
  BatchSource& operator=(const BatchSource&) = delete;
  virtual ~BatchSource() = default;

  // Empty at the end, after which only Reset and size are called.
  virtual std::optional<Batch> Next() = 0;
  // Starts over.
  virtual void Reset() = 0;
  // The batches in a pass, if that is known. Called before a pass starts.
  virtual std::optional<int64_t> size() const { return std::nullopt; }
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_BATCH_H_
