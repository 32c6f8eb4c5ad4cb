// The last action of each slot that sits out, with what it saw then.
//
// While its outcome is open, every row of the slot repeats it, as Ending::kPending until the row in
// which the outcome comes. So an action is trained on once, whichever rollout it was taken in.
#ifndef HOGPEN_ACTORS_OPEN_ACTIONS_H_
#define HOGPEN_ACTORS_OPEN_ACTIONS_H_

#include <cstddef>
#include <span>
#include <vector>

#include "algorithms/rollout.h"

namespace hogpen {

class OpenActions {
 public:
  OpenActions(const Distribution& policy, int slots, int64_t row_bytes);

  bool open(int slot) const { return open_[slot]; }
  // A row of the model's input, from the last Open. Zeros before the first.
  std::span<const std::byte> input(int slot) const {
    return std::span(inputs_).subspan(slot * row_bytes_, row_bytes_);
  }

  // Takes the slot's action from a row of a rollout, and gives it to one.
  void Open(int slot, const Rollout& rollout, int64_t row);
  void Repeat(int slot, const Rollout& rollout, int64_t row) const;
  void Close(int slot) { open_[slot] = false; }
  void CloseAll() { open_.assign(open_.size(), false); }

 private:
  int64_t row_bytes_;
  Table actions_;
  std::vector<std::byte> inputs_;
  std::vector<bool> open_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_OPEN_ACTIONS_H_
