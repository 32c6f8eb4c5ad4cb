// A replay's memory, on the host or on a GPU, and how steps are written to it and found in it.
//
// Each slot of an environment has a lane, which is a ring of entries with one writer at a time. An
// entry holds a frame, and the step that led to it. An observation is the frames of `stack` entries
// that end in its own, so one that only moves a stack on takes one entry.
//
// An entry carries its number in the lane, which is void while it is written. So a writer may die
// at any moment. Its replacement starts a new episode, and to a reader the old one was truncated.
#ifndef HOGPEN_ENGINES_REPLAY_REPLAY_VIEW_H_
#define HOGPEN_ENGINES_REPLAY_REPLAY_VIEW_H_

#include <cstddef>
#include <cstdint>

#include "common/any_device.h"
#include "common/relabel.h"
#include "engines/rollout_view.h"
#include "engines/team.h"

namespace hogpen {

// The action, the mask of the next one, the frame and the recurrent state follow it. With
// hindsight, so do the step's Relabels and the goal that it achieved.
struct EntryHead {
  int64_t number = 0;     // From 1.
  uint32_t checksum = 0;  // Only in a file.
  uint32_t acted_at = 0;  // The low bits of SharedModel::updates().
  float reward = 0;
  uint16_t back =
      0;  // Entries since the observation that the step began at. 0 if no step led here.
  bool terminated = false;  // It then has no frame.
  uint8_t unused = 0;
};

struct ReplayShape {
  HOGPEN_ANY_DEVICE int64_t mask_at() const { return int64_t{sizeof(EntryHead)} + action_bytes; }
  HOGPEN_ANY_DEVICE int64_t frame_at() const { return mask_at() + mask_bytes; }
  HOGPEN_ANY_DEVICE int64_t state_at() const { return frame_at() + frame_bytes; }
  HOGPEN_ANY_DEVICE int64_t hindsight_at() const { return (state_at() + state_bytes + 7) / 8 * 8; }
  HOGPEN_ANY_DEVICE int64_t entry_bytes() const {
    return hindsight_at() + ((hindsight_bytes + 7) / 8 * 8);
  }
  double bytes() const {
    return 1.0 * lanes * static_cast<double>(capacity) * static_cast<double>(entry_bytes());
  }
  bool operator==(const ReplayShape&) const = default;

  int lanes = 1;
  int64_t capacity = 1;  // Of each lane, in entries.
  int stack = 1;
  int64_t frame_bytes = 0;
  int64_t action_bytes = 0;
  int64_t mask_bytes = 0;
  int64_t state_bytes = 0;
  int64_t hindsight_bytes = 0;
};

struct Observed {
  const std::byte* observation = nullptr;
  const uint8_t* mask = nullptr;
  const float* state = nullptr;  // The model's, before it. Null for zeros.
};

// What one slot has to add to its lane.
struct ReplayArrival {
  SlotStep slot;
  const void* action = nullptr;  // That led to the slot's outcome.
  uint32_t acted_at = 0;
  Observed next;
  Observed last;  // Of an episode that was truncated.
  const std::byte* hindsight = nullptr;
};

// Takes the action and the recurrent state from a rollout of one step.
HOGPEN_ANY_DEVICE inline ReplayArrival ArrivalOf(const RolloutView& rollout, int env,
                                                 const SlotStep& slot, uint32_t acted_at,
                                                 Observed next, Observed last,
                                                 const std::byte* hindsight) {
  const bool chooses = rollout.table.row_bytes[RolloutColumns::kChoices] > 0;
  if (rollout.state > 0) next.state = last.state = rollout.Flag(rollout.LastRow(env)) + 1;
  return {slot,
          rollout.table.row(chooses ? RolloutColumns::kChoices : RolloutColumns::kSample, env),
          acted_at,
          next,
          last,
          hindsight};
}

struct ReplayView : ReplayShape {
  // Of the lanes' newest numbers, so that each has a cache line.
  static constexpr int kNewestStride = 8;

  HOGPEN_ANY_DEVICE int64_t& newest(int lane) const { return newests[lane * kNewestStride]; }
  HOGPEN_ANY_DEVICE int64_t Index(int lane, int64_t number) const {
    return (lane * capacity) + (number % capacity);
  }
  HOGPEN_ANY_DEVICE std::byte* Entry(int lane, int64_t number) const {
    return entries + (Index(lane, number) * entry_bytes());
  }
  HOGPEN_ANY_DEVICE EntryHead& Head(int lane, int64_t number) const {
    return *reinterpret_cast<EntryHead*>(Entry(lane, number));
  }

  // These are for a time at which no one writes.
  HOGPEN_ANY_DEVICE bool Has(int lane, int64_t last, int count) const {
    for (int64_t number = last - count + 1; number <= last; ++number) {
      if (number < 1 || number > newest(lane) || Head(lane, number).number != number) return false;
    }
    return true;
  }
  // Whether a step led to that entry, and all of it is still there.
  HOGPEN_ANY_DEVICE bool HasStep(int lane, int64_t number) const {
    if (!Has(lane, number, 1)) return false;
    const int back = Head(lane, number).back;
    return back > 0 && Has(lane, number - 1, back + stack - 1);
  }
  // The entry of the episode's next step, or 0. It is within a stack's length, and says that it
  // began here.
  HOGPEN_ANY_DEVICE int64_t After(int lane, int64_t number) const {
    for (int ahead = 1; ahead <= stack && Has(lane, number + ahead, 1); ++ahead) {
      if (Head(lane, number + ahead).back == ahead) return number + ahead;
    }
    return 0;
  }

  template <typename Team>
  HOGPEN_TEAMWORK void Store(int lane, const ReplayArrival& arrival) const {
    const SlotStep& slot = arrival.slot;
    EntryHead step{.acted_at = arrival.acted_at, .reward = slot.reward};
    if (slot.ending == Ending::kTerminated) {
      step.number = newest(lane) + 1;
      step.back = 1;
      step.terminated = true;
      Write<Team>(lane, step, &arrival, {});
      Team::Publish(newest(lane), step.number);
    } else if (slot.ending != Ending::kPending) {
      Push<Team>(lane, step, &arrival, slot.ending == Ending::kNone ? arrival.next : arrival.last);
    }
    if (slot.observes && slot.fresh && !slot.opponent)
      Push<Team>(lane, {}, nullptr, {arrival.next.observation, arrival.next.mask});
  }

  std::byte* entries = nullptr;
  int64_t* newests = nullptr;

 private:
  // `arrival` is null if no step led to the frame.
  template <typename Team>
  HOGPEN_TEAMWORK void Write(int lane, EntryHead head, const ReplayArrival* arrival,
                             const Observed& frame) const {
    std::byte* const entry = Entry(lane, head.number);
    EntryHead& own = *reinterpret_cast<EntryHead*>(entry);
    Team::Void(own.number);
    if (Team::member() == 0) {
      own.acted_at = head.acted_at;
      own.reward = head.reward;
      own.back = head.back;
      own.terminated = head.terminated;
    }
    if (arrival != nullptr) Team::Copy(entry + sizeof(EntryHead), arrival->action, action_bytes);
    if (arrival != nullptr && hindsight_bytes > 0)
      Team::Copy(entry + hindsight_at(), arrival->hindsight, hindsight_bytes);
    if (frame.mask != nullptr) Team::Copy(entry + mask_at(), frame.mask, mask_bytes);
    if (frame.observation != nullptr)
      Team::Copy(entry + frame_at(), frame.observation, frame_bytes);
    if (frame.state != nullptr) Team::Copy(entry + state_at(), frame.state, state_bytes);
    for (int64_t i = Team::member(); frame.state == nullptr && i < state_bytes; i += Team::size())
      entry[state_at() + i] = std::byte{};
    Team::Publish(own.number, head.number);
  }

  // Whether the observation is the lane's newest, moved on by a frame. Comparing finds that in any
  // environment, however it fills a stack at an episode's start.
  template <typename Team>
  HOGPEN_TEAMWORK bool MovesOn(int lane, const std::byte* observation) const {
    bool same = Has(lane, newest(lane), stack - 1);
    for (int i = 0; same && i + 1 < stack; ++i) {
      same = Team::Same(Entry(lane, newest(lane) - stack + 2 + i) + frame_at(),
                        observation + (i * frame_bytes), frame_bytes);
    }
    return same;
  }

  // Without an arrival it starts an episode.
  template <typename Team>
  HOGPEN_TEAMWORK void Push(int lane, EntryHead step, const ReplayArrival* arrival,
                            Observed next) const {
    const int frames = MovesOn<Team>(lane, next.observation) ? 1 : stack;
    next.observation += (stack - frames) * frame_bytes;
    step.number = newest(lane) + 1;
    for (int i = 1; i < frames; ++i, ++step.number, next.observation += frame_bytes)
      Write<Team>(lane, {step.number}, nullptr, {next.observation});
    step.back = static_cast<uint16_t>(arrival != nullptr ? frames : 0);
    Write<Team>(lane, step, arrival, next);
    Team::Publish(newest(lane), step.number);
  }
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_REPLAY_REPLAY_VIEW_H_
