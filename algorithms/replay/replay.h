// The steps that all actors have taken lately, in shared memory. Make it before forking.
//
// Each environment has a lane, which is a ring of slots with one writer at a time. A slot holds a
// frame, and the step that led to it. An observation is the frames of `stack` slots that end in its
// own, so one that only moves a stack on takes one slot.
//
// No one takes a lock. A slot carries its number in the lane, which is void while it is written,
// and a reader checks that before and after it copies. So a writer may die at any moment. Its
// replacement starts a new episode, and to a reader the old one was truncated.
#ifndef HOGPEN_ALGORITHMS_REPLAY_REPLAY_H_
#define HOGPEN_ALGORITHMS_REPLAY_REPLAY_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "common/process/shared_memory.h"

namespace hogpen {

struct ReplayShape {
  int64_t observation_bytes() const { return stack * frame_bytes; }
  int64_t slot_bytes() const;
  double bytes() const {
    return 1.0 * lanes * static_cast<double>(capacity) * static_cast<double>(slot_bytes());
  }
  bool operator==(const ReplayShape&) const = default;

  int lanes = 1;
  int64_t capacity = 1;  // Of each lane, in slots.
  int stack = 1;
  int64_t frame_bytes = 0;
  int64_t action_bytes = 0;
  int64_t mask_bytes = 0;
};

// The action, the mask of the next one and the frame follow it.
struct SlotHead {
  int64_t number = 0;     // From 1.
  uint32_t checksum = 0;  // Only in a file.
  uint32_t acted_at = 0;  // The low bits of SharedModel::updates().
  float reward = 0;
  uint16_t back = 0;  // Slots since the observation that the step began at. 0 if no step led here.
  bool terminated = false;  // It then has no frame.
  uint8_t unused = 0;
};

struct Observed {
  const std::byte* observation = nullptr;
  const uint8_t* mask = nullptr;
};

struct TakenStep {
  const void* action = nullptr;
  float reward = 0;
  int64_t acted_at = 0;
};

struct ReturnSpan {
  int steps = 1;  // At most. The end of an episode or of a lane cuts it short.
  float gamma = 1;
  float reward_scale = 1;
  float reward_clip = 0;
};

// The caller gives the memory.
struct ReplayedStep {
  std::byte* observation = nullptr;
  std::byte* next_observation = nullptr;  // After the last reward. At a termination, the one above.
  void* action = nullptr;
  uint8_t* next_mask = nullptr;

  float reward = 0;    // The discounted sum.
  float discount = 0;  // Of the next observation's value.
  uint32_t acted_at = 0;
};

class Replay {
 public:
  // Throws RunError if the system refuses the memory.
  explicit Replay(const ReplayShape& shape);

  const ReplayShape& shape() const { return shape_; }

  // For a lane's writer. A step follows Start or Continue.
  void Start(int lane, Observed first) const { Push(lane, nullptr, first); }
  void Continue(int lane, const TakenStep& step, Observed next) const { Push(lane, &step, next); }
  void Terminate(int lane, const TakenStep& step) const;

  // For any reader. The number of the lane's newest slot; this pairs with the writer's release.
  int64_t newest(int lane) const { return lanes_[lane].newest.load(std::memory_order_acquire); }
  // The number of the oldest that it may still have.
  int64_t oldest(int lane) const;
  bool HasStep(int lane, int64_t number) const;
  // Of the step in that slot. These two are false if any of it is gone.
  bool Read(int lane, int64_t number, const ReturnSpan& span, ReplayedStep& to) const;
  bool ReadSlot(int lane, int64_t number, std::byte* to) const {
    return Copy(lane, number, 0, shape_.slot_bytes(), to);
  }

  // Puts a whole slot in under a new number, before any writer starts.
  void Restore(int lane, int64_t number, const std::byte* slot) const;

 private:
  struct alignas(kCacheLine) Lane {
    std::atomic<int64_t> newest;
  };

  std::byte* Slot(int lane, int64_t number) const;
  std::atomic_ref<int64_t> NumberOf(int lane, int64_t number) const;
  void Write(int lane, SlotHead head, const void* action, const uint8_t* mask,
             const std::byte* frame) const;
  void Push(int lane, const TakenStep* step, Observed observed) const;
  bool MovesOn(int lane, const std::byte* observation) const;
  bool Copy(int lane, int64_t number, int64_t offset, int64_t size, void* to) const;
  bool CopyObservation(int lane, int64_t number, std::byte* to) const;

  ReplayShape shape_;
  int64_t slot_bytes_;
  int64_t mask_at_;  // In a slot.
  int64_t frame_at_;
  SharedArray<Lane> lanes_;
  SharedMemory slots_;
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_REPLAY_REPLAY_H_
