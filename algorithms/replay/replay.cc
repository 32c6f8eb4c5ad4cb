#include "algorithms/replay/replay.h"

#include <algorithm>
#include <cstring>

#include "objectives/returns.h"

namespace hogpen {
namespace {

constexpr int64_t kActionAt = sizeof(SlotHead);
constexpr int64_t kNumberBytes = sizeof(SlotHead::number);

SlotHead HeadOf(int64_t number, const TakenStep& step, int back) {
  return {.number = number,
          .acted_at = static_cast<uint32_t>(step.acted_at),
          .reward = step.reward,
          .back = static_cast<uint16_t>(back)};
}

}  // namespace

int64_t ReplayShape::slot_bytes() const {
  return (kActionAt + action_bytes + mask_bytes + frame_bytes + kNumberBytes - 1) / kNumberBytes *
         kNumberBytes;
}

Replay::Replay(const ReplayShape& shape)
    : shape_(shape),
      slot_bytes_(shape.slot_bytes()),
      mask_at_(kActionAt + shape.action_bytes),
      frame_at_(mask_at_ + shape.mask_bytes),
      lanes_(shape.lanes),
      slots_(shape.lanes * shape.capacity * slot_bytes_) {}

std::byte* Replay::Slot(int lane, int64_t number) const {
  return &slots_.bytes()[((lane * shape_.capacity) + (number % shape_.capacity)) * slot_bytes_];
}

std::atomic_ref<int64_t> Replay::NumberOf(int lane, int64_t number) const {
  return std::atomic_ref(*reinterpret_cast<int64_t*>(Slot(lane, number)));
}

void Replay::Write(int lane, SlotHead head, const void* action, const uint8_t* mask,
                   const std::byte* frame) const {
  std::byte* const slot = Slot(lane, head.number);
  // The acquire keeps what follows from coming first, so a reader who sees any of that sees the 0.
  NumberOf(lane, head.number).exchange(0, std::memory_order_acq_rel);
  std::memcpy(slot + kNumberBytes, reinterpret_cast<const std::byte*>(&head) + kNumberBytes,
              sizeof(head) - kNumberBytes);
  if (action != nullptr) std::memcpy(slot + kActionAt, action, shape_.action_bytes);
  if (mask != nullptr) std::memcpy(slot + mask_at_, mask, shape_.mask_bytes);
  if (frame != nullptr) std::memcpy(slot + frame_at_, frame, shape_.frame_bytes);
  NumberOf(lane, head.number).store(head.number, std::memory_order_release);
}

// Comparing finds that in any environment, however it fills a stack at an episode's start.
bool Replay::MovesOn(int lane, const std::byte* observation) const {
  const int64_t first = newest(lane) - shape_.stack + 2;
  for (int i = 0; i + 1 < shape_.stack; ++i) {
    if (first < 1 || NumberOf(lane, first + i) != first + i ||
        std::memcmp(Slot(lane, first + i) + frame_at_, observation + (i * shape_.frame_bytes),
                    shape_.frame_bytes) != 0) {
      return false;
    }
  }
  return true;
}

void Replay::Push(int lane, const TakenStep* step, Observed observed) const {
  const int frames = MovesOn(lane, observed.observation) ? 1 : shape_.stack;
  const std::byte* frame = observed.observation + ((shape_.stack - frames) * shape_.frame_bytes);
  int64_t number = newest(lane) + 1;
  for (int i = 1; i < frames; ++i, frame += shape_.frame_bytes)
    Write(lane, {number++}, nullptr, nullptr, frame);
  Write(lane, step != nullptr ? HeadOf(number, *step, frames) : SlotHead{number},
        step != nullptr ? step->action : nullptr, observed.mask, frame);
  lanes_[lane].newest.store(number, std::memory_order_release);
}

void Replay::Terminate(int lane, const TakenStep& step) const {
  SlotHead head = HeadOf(newest(lane) + 1, step, 1);
  head.terminated = true;
  Write(lane, head, step.action, nullptr, nullptr);
  lanes_[lane].newest.store(head.number, std::memory_order_release);
}

void Replay::Restore(int lane, int64_t number, const std::byte* slot) const {
  std::memcpy(Slot(lane, number), slot, slot_bytes_);
  NumberOf(lane, number) = number;
  lanes_[lane].newest = std::max(number, newest(lane));
}

int64_t Replay::oldest(int lane) const {
  return std::max<int64_t>(1, newest(lane) - shape_.capacity + 1);
}

[[gnu::noinline]] bool Replay::Copy(int lane, int64_t number, int64_t offset, int64_t size,
                                    void* to) const {
  if (number < 1) return false;
  const std::atomic_ref<int64_t> found = NumberOf(lane, number);
  if (found.load(std::memory_order_acquire) != number) return false;
  std::copy_n(Slot(lane, number) + offset, size, static_cast<std::byte*>(to));
  std::atomic_thread_fence(std::memory_order_acquire);
  return found.load(std::memory_order_relaxed) == number;
}

bool Replay::CopyObservation(int lane, int64_t number, std::byte* to) const {
  for (int i = 0; i < shape_.stack; ++i) {
    if (!Copy(lane, number - shape_.stack + 1 + i, frame_at_, shape_.frame_bytes,
              to + (i * shape_.frame_bytes)))
      return false;
  }
  return true;
}

bool Replay::HasStep(int lane, int64_t number) const {
  SlotHead head;
  return Copy(lane, number, 0, sizeof(head), &head) && head.back > 0;
}

bool Replay::Read(int lane, int64_t number, const ReturnSpan& span, ReplayedStep& to) const {
  SlotHead last;
  if (!Copy(lane, number, 0, sizeof(last), &last) || last.back == 0 ||
      !CopyObservation(lane, number - last.back, to.observation) ||
      !Copy(lane, number, kActionAt, shape_.action_bytes, to.action)) {
    return false;
  }
  to.acted_at = last.acted_at;
  to.reward = 0;
  to.discount = 1;
  const auto add = [&] {
    to.reward += to.discount * span.reward_scale * ClippedReward(last.reward, span.reward_clip);
    to.discount *= last.terminated ? 0 : span.gamma;
  };
  add();
  // The next step, if there is one, is within a stack's length, and says that it began here.
  for (int64_t steps = 1, ahead = 1; steps < span.steps && ahead <= shape_.stack; ++ahead) {
    SlotHead next;
    if (last.number + ahead > newest(lane) ||
        !Copy(lane, last.number + ahead, 0, sizeof(next), &next))
      break;
    if (next.back != ahead) continue;
    last = next;
    add();
    ++steps;
    ahead = 0;
  }
  if (last.terminated) {
    std::memcpy(to.next_observation, to.observation, shape_.observation_bytes());
    std::fill_n(to.next_mask, shape_.mask_bytes, 1);
    return true;
  }
  return CopyObservation(lane, last.number, to.next_observation) &&
         Copy(lane, last.number, mask_at_, shape_.mask_bytes, to.next_mask);
}

}  // namespace hogpen
