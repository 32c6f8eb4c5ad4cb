#include "models/interface/observation_encoder.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>

namespace hogpen {
namespace {

// A stack of images becomes one image with all their channels.
Shape ModelShape(const Leaf& box) {
  Shape shape = box.shape;
  if (shape.size() < 2) return {box.width()};
  if (box.channels_last) std::rotate(shape.end() - 3, shape.end() - 1, shape.end());
  const int64_t height = shape[shape.size() - 2];
  return {box.width() / (height * shape.back()), height, shape.back()};
}

// Copies one sample of a Box, with its channels first, through `convert`.
template <typename From, typename To, typename Convert>
void CopyBox(const Leaf& box, int64_t size, const From* __restrict from, To* __restrict to,
             Convert convert) {
  if (!box.channels_last) {
    std::transform(from, from + size, to, convert);
    return;
  }
  const int64_t channels = box.shape.back();
  const int64_t pixels = box.shape[box.shape.size() - 2] * box.shape[box.shape.size() - 3];
  for (const From* image = from; image < from + size; image += pixels * channels) {
    for (int64_t channel = 0; channel < channels; ++channel, to += pixels) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < pixels; ++i) to[i] = convert(image[(i * channels) + channel]);
    }
  }
}

// Calls `work` with a pointer of the Box's own type.
template <typename Work>
void WithType(const Leaf& box, const std::byte* values, const Work& work) {
  box.type == ColumnType::kUint8 ? work(reinterpret_cast<const uint8_t*>(values))
                                 : work(reinterpret_cast<const float*>(values));
}

void ToFloats(const Leaf& leaf, int64_t size, const std::byte* from, float* to) {
  if (leaf.kind == LeafKind::kBox) {
    return WithType(leaf, from, [&](const auto* values) {
      CopyBox(leaf, size, values, to, [scale = leaf.scale](float value) { return value * scale; });
    });
  }
  const auto* const values = reinterpret_cast<const int64_t*>(from);
  if (leaf.kind == LeafKind::kMultiBinary) {
    std::transform(values, values + size, to,
                   [&](int64_t flag) { return flag != 0 ? leaf.scale : 0; });
    return;
  }
  std::fill_n(to, size, 0.0F);
  for (size_t i = 0; i < leaf.sizes.size(); to += leaf.sizes[i++])
    to[values[i] - leaf.starts[i]] = leaf.scale;
}

}  // namespace

ObservationEncoder::ObservationEncoder(const Space& space, bool skips_mask, bool floats) {
  const std::vector<Leaf>& leaves = space.leaves();
  skips_mask = skips_mask && !std::ranges::all_of(leaves, &Leaf::in_mask);
  int64_t size = 0;
  for (int index = 0; index < std::ssize(leaves); ++index) {
    const int column = space.order()[index];
    const Leaf& leaf = leaves[column];
    if (skips_mask && leaf.in_mask && !leaf.shown) continue;
    seen_.push_back(index);
    const bool one_hot = leaf.kind == LeafKind::kDiscrete || leaf.kind == LeafKind::kMultiDiscrete;
    parts_.push_back(
        {leaf, column, one_hot ? std::reduce(leaf.sizes.begin(), leaf.sizes.end()) : leaf.width()});
    size += parts_.back().size;
  }
  const Leaf& first = parts_.front().leaf;
  const bool one_box = parts_.size() == 1 && first.kind == LeafKind::kBox;
  converts_ = floats || !one_box;
  input_.shape = one_box ? ModelShape(first) : Shape{size};
  input_.table = input_.shape.size() > 1 && first.image == false;
  if (!converts_) {
    input_.type = first.type == ColumnType::kUint8 ? InputType::kUint8 : InputType::kFloat32;
    input_.scale = first.scale;
  }
  if (first.name.empty()) return;
  for (const Part& part : parts_) {
    const Leaf& leaf = part.leaf;
    const bool box = leaf.kind == LeafKind::kBox;
    InputPart& named = input_.parts.emplace_back(
        InputPart{leaf.name, box ? ModelShape(leaf) : Shape{part.size}, input_.type, input_.scale,
                  /*image=*/leaf.image.value_or(box && leaf.shape.size() >= 3), leaf.critic_only});
    const bool stays = !floats || (leaf.raw && !one_box);
    if (!stays || !named.image || leaf.type != ColumnType::kUint8) continue;
    named.type = InputType::kUint8;
    named.scale = leaf.scale;
  }
}

std::string ObservationEncoder::Places() const {
  nlohmann::json places;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const bool bytes =
        (input_.parts.empty() ? input_.type : input_.parts[i].type) == InputType::kUint8;
    places.push_back({{"leaf", parts_[i].column},
                      {"bytes", bytes},
                      {"scale", converts_ && !bytes ? parts_[i].leaf.scale : 1},
                      {"channels_last", parts_[i].leaf.channels_last}});
  }
  return places.dump();
}

std::vector<int32_t> ObservationEncoder::Counted() const {
  std::vector<int32_t> places;
  int64_t first = 0;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const auto& [leaf, column, size] = parts_[i];
    const bool counted = leaf.kind == LeafKind::kBox && !leaf.raw;
    for (int64_t k = 0; k < size; ++k)
      places.push_back(counted ? static_cast<int32_t>(first + k) : -1);
    if (i + 1 < parts_.size()) first += input_.parts[i].bytes() / int64_t{sizeof(float)};
  }
  return places;
}

void ObservationEncoder::Encode(const Table& observations, int64_t first,
                                std::span<std::byte> rows) const {
  const Part& only = parts_.front();
  if (!converts_ && !only.leaf.channels_last) {
    std::memcpy(rows.data(), observations.row<std::byte>(only.column, first), rows.size());
  } else if (!converts_) {
    WithType(only.leaf, observations.row<std::byte>(only.column, first),
             [&]<typename T>(const T* values) {
               CopyBox(only.leaf, rows.size() / sizeof(T), values,
                       reinterpret_cast<T*>(rows.data()), std::identity());
             });
  } else {
    for (std::byte* to = rows.data(); to < rows.data() + rows.size(); ++first) {
      for (size_t i = 0; i < parts_.size(); ++i) {
        const auto& [leaf, column, size] = parts_[i];
        const std::byte* const from = observations.row<std::byte>(column, first);
        if (input_.parts.empty() || input_.parts[i].type == InputType::kFloat32) {
          ToFloats(leaf, size, from, reinterpret_cast<float*>(to));
          to += size * sizeof(float);
        } else {
          CopyBox(leaf, size, from, to, std::identity());
          to += input_.parts[i].bytes();
        }
      }
    }
  }
}

}  // namespace hogpen
