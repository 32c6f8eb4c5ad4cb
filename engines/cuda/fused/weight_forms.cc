#include "engines/cuda/fused/weight_forms.h"

#include "gpu/launch.h"

namespace hogpen::fused {

Offsets Strided(int64_t count, int64_t first, int64_t step) {
  Offsets offsets(count);
  for (int64_t i = 0; i < count; ++i) offsets[i] = static_cast<int32_t>(first + (i * step));
  return offsets;
}

Offsets Padded(Offsets offsets, int64_t multiple) {
  offsets.resize(gpu::RoundUp(std::ssize(offsets), multiple), -1);
  return offsets;
}

WeightMap WeightForms::Map(const Offsets& rows, const Offsets& columns) {
  const int64_t width = std::ssize(columns);
  const bool plain = std::min(rows[0], columns[0]) >= 0 && (rows[0] + columns[0]) % 4 == 0 &&
                     width % 8 == 0 && rows == Strided(std::ssize(rows), rows[0], width) &&
                     columns == Strided(width, columns[0]);
  return {arena_.Copy(rows), arena_.Copy(columns), static_cast<int>(rows.size()), Divisor(width),
          plain ? rows[0] + columns[0] : -1};
}

WeightCopy& WeightForms::Add(const Offsets& rows, const Offsets& columns, bool bf16) {
  const int64_t bytes = std::ssize(rows) * std::ssize(columns) * (bf16 ? 2 : 4);
  return copies_.emplace_back(
      WeightCopy{Map(rows, columns), {arena_.Zeros<std::byte>(bytes), bf16}});
}

Tensor WeightForms::Copy(const Offsets& rows, const Offsets& columns, bool bf16, bool fragments) {
  Tensor& copy = known_[{rows, columns, bf16, fragments}];
  if (copy.data != nullptr) return copy;
  WeightCopy& added = Add(rows, columns, bf16);
  added.fragments = fragments;
  return copy = added.to;
}

Tensor WeightForms::Copy(const Offsets& rows, const Offsets& columns, bool bf16,
                         const Offsets& row_marks, const Offsets& column_marks) {
  WeightCopy& copy = Add(rows, columns, bf16);
  copy.map.first = -1;
  copy.map.row_marks = arena_.Copy(row_marks);
  copy.map.column_marks = arena_.Copy(column_marks);
  return copy.to;
}

float* WeightForms::Parts(int tensor, const Offsets& rows, const Offsets& columns, int64_t count) {
  GradientParts parts{Map(rows, columns), nullptr, static_cast<int>(count)};
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (tensors_[i] == tensor) parts_[i].last_use = parts.first_use = false;
  }
  parts.in_place = count == 1 && parts.first_use && parts.map.first >= 0;
  float* const memory = parts.in_place
                            ? gradient_ + parts.map.first
                            : arena_.Zeros<float>(count * std::ssize(rows) * std::ssize(columns));
  parts.parts = memory;
  parts_.push_back(parts);
  tensors_.push_back(tensor);
  return memory;
}

}  // namespace hogpen::fused
