#include "models/interface/recurrent_state.h"

#include <algorithm>
#include <cstring>

namespace hogpen {

RecurrentState::RecurrentState(const Architecture& architecture, int envs)
    : size_(architecture.input().state),
      head_outputs_(architecture.head_outputs()),
      observation_bytes_(architecture.input().observation_bytes()),
      flag_offset_(architecture.input().flag_offset()),
      row_bytes_(architecture.input().row_bytes()),
      observations_(size_ == 0 ? 0 : envs * observation_bytes_),
      values_(size_ == 0 ? 0 : envs * (1 + size_)) {}

void RecurrentState::Assemble(std::span<std::byte> rows, int first) const {
  for (int64_t i = 0; i < std::ssize(rows) / row_bytes_; ++i) {
    std::byte* const row = &rows[i * row_bytes_];
    std::memcpy(row, &observations_[i * observation_bytes_], observation_bytes_);
    std::memcpy(row + flag_offset_, &values_[(first + i) * (1 + size_)], row_bytes_ - flag_offset_);
  }
}

void RecurrentState::Advance(int env, const float* outputs) {
  if (size_ == 0) return;
  float* const to = &values_[env * (1 + size_)];
  *to = 1;
  std::copy_n(outputs + head_outputs_, size_, to + 1);
}

void RecurrentState::Reset(int env) {
  if (size_ > 0) std::fill_n(&values_[env * (1 + size_)], 1 + size_, 0.0F);
}

void RecurrentState::ResetAll() { std::ranges::fill(values_, 0.0F); }

}  // namespace hogpen
