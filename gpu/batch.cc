#include "gpu/batch.h"

#include <array>
#include <stdexcept>

namespace hogpen::gpu {

template <typename T>
const T& Batch::As(const char* expected) const {
  if (const T* const value = std::get_if<T>(&value_)) return *value;
  constexpr std::array kKinds = {"a tensor", "a list", "a map"};
  throw std::invalid_argument(std::string("the batch is ") + kKinds.at(value_.index()) + ", not " +
                              expected);
}

const at::Tensor& Batch::tensor() const { return As<at::Tensor>("a tensor"); }
const Batch::List& Batch::list() const { return As<List>("a list"); }
const Batch::Map& Batch::map() const { return As<Map>("a map"); }

Batch Batch::Transform(const std::function<at::Tensor(const at::Tensor&)>& change) const {
  if (const List* const items = std::get_if<List>(&value_)) {
    List changed;
    changed.reserve(items->size());
    for (const Batch& item : *items) changed.push_back(item.Transform(change));
    return changed;
  }
  if (const Map* const items = std::get_if<Map>(&value_)) {
    Map changed;
    for (const auto& [key, item] : *items) changed.emplace(key, item.Transform(change));
    return changed;
  }
  return tensor().defined() ? change(tensor()) : tensor();
}

void Batch::ForEach(const std::function<void(const at::Tensor&)>& visit) const {
  if (const List* const list = std::get_if<List>(&value_)) {
    for (const Batch& item : *list) item.ForEach(visit);
  } else if (const Map* const map = std::get_if<Map>(&value_)) {
    for (const auto& [key, item] : *map) item.ForEach(visit);
  } else if (tensor().defined()) {
    visit(tensor());
  }
}

}  // namespace hogpen::gpu
