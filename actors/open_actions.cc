#include "actors/open_actions.h"

#include <algorithm>

namespace hogpen {
namespace {

void CopyAction(const Table& from, int64_t from_row, const Table& to, int64_t to_row) {
  for (const int column :
       {Rollout::kChoices, Rollout::kSample, Rollout::kMask, Rollout::kLogProbability}) {
    std::copy_n(from.row<std::byte>(column, from_row), from.columns()[column].row_bytes(),
                to.row<std::byte>(column, to_row));
  }
}

}  // namespace

OpenActions::OpenActions(const Distribution& policy, int slots, int64_t row_bytes)
    : row_bytes_(row_bytes),
      actions_(Rollout::ColumnsFor(policy), slots),
      inputs_(slots * row_bytes),
      open_(slots) {}

void OpenActions::Open(int slot, const Rollout& rollout, int64_t row) {
  open_[slot] = true;
  CopyAction(rollout.table, row, actions_, slot);
  std::ranges::copy(rollout.observations->bytes(row), &inputs_[slot * row_bytes_]);
}

void OpenActions::Repeat(int slot, const Rollout& rollout, int64_t row) const {
  CopyAction(actions_, slot, rollout.table, row);
}

}  // namespace hogpen
