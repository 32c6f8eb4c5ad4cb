// How the actors of learn.update=sync wait for each other, and add up their numbers and gradients.
//
// Make it before forking. All actors go through the same sequence of barriers, each saying on a
// cache line of its own how far it has come, so there is no lock. While one is dead the others
// wait. Its replacement starts a new attempt, which ends every barrier of the old one: all give up
// their batch, and count barriers from the start of the next.
//
// With other ranks, a barrier that has a topic is a question to the learner, and lasts until that
// has settled it with them. The learner may end an attempt too.
#ifndef HOGPEN_ACTORS_EXCHANGE_SYNC_EXCHANGE_H_
#define HOGPEN_ACTORS_EXCHANGE_SYNC_EXCHANGE_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <span>

#include "common/pending.h"
#include "common/process/doorbell.h"
#include "common/process/shared_memory.h"

namespace hogpen {

// What the actors of all ranks wait at a barrier for.
enum class Topic : uint8_t {
  kNone,
  kIteration,  // To start a batch. The value is the steps that were taken.
  kSums,
  kNormalizers,  // All have published to them.
  kGradient,     // To apply the mean of the summed gradient over the rows, which are value 0.
  kBatch,        // To learn from a batch on the GPU.
};

class SyncExchange {
 public:
  static constexpr int kMaxSums = 14;
  using Values = std::array<double, kMaxSums>;
  // The answer to Topic::kGradient has the norm of the gradient here.
  static constexpr int kNorm = kMaxSums - 1;

  struct Question {
    Topic topic = Topic::kNone;
    uint64_t position = 0;
    Values sums{};  // Over this rank's actors.
  };

  // An actor's end. It is ready once all have come to its barrier, or the attempt is abandoned.
  class Member : public Pending {
   public:
    // A `replacement` is made only after its predecessor has died.
    Member(const SyncExchange& exchange, int actor, bool replacement);

    bool abandoned() const { return exchange_.shared_->attempt.load() != attempt_; }
    // Joins the newest attempt. The next barrier must be the one that starts a batch.
    void Rejoin();

    // Comes to the next barrier. Whoever sees that sees all that this actor wrote before.
    Member& Arrive(std::span<const double> values = {}, Topic topic = Topic::kNone);
    // After it: replaces the values with the sums of what all brought, which have the same bits for
    // every actor. They mean nothing if the attempt is abandoned() afterwards.
    void Sum(std::span<double> values) const;

    // To the barrier that lies so many before its own. It may go on without them, if it has no
    // sums.
    bool AllHaveCome(uint64_t earlier = 0) const {
      return exchange_.AllHaveCome(position() - earlier);
    }

    bool Ready() override { return (asks_ ? Answered() : AllHaveCome()) || abandoned(); }
    void Wait() override;
    // The first part of that: it polls for a moment, unless others need the cores.
    void Spin();
    // Polls for longer, and lets whatever else its core has to run go first.
    void KeepCore();

   private:
    uint64_t position() const { return (attempt_ << kBarrierBits) + barriers_; }
    bool Answered() const { return exchange_.shared_->answered.load() >= position(); }

    const SyncExchange& exchange_;
    int actor_;
    uint64_t attempt_;
    uint64_t barriers_ = 0;
    bool asks_ = false;     // Whether the learner has to answer this barrier.
    int64_t switches_ = 0;  // How often its thread had lost the core, when it last looked.
  };

  // With `spin`, there is a core for every actor, so one that waits may poll before it sleeps.
  SyncExchange(int actors, int64_t gradient_floats, size_t batch_bytes, bool spin,
               bool spans_ranks);

  bool spins() const { return spin_; }
  int actors() const { return static_cast<int>(seats_.items().size()); }
  // For a cpu::SplitGradient, so it starts with the sum. Barriers order all that is done to it.
  std::span<float> gradients() const { return gradients_.items(); }
  // For the rollouts that the first actor trains on alone, or for the draws from a replay.
  std::span<std::byte> batch() const { return batch_.bytes(); }

  // The learner can have the actors wait between two batches, when the weights are still: before
  // the first batch that starts at `step` or later. That lets go of any that wait now.
  void HoldFrom(int64_t step) const;
  bool Holds(int64_t step) const { return step >= shared_->hold_from.load(); }
  // Where they last said that they wait, and whether they still do.
  void SayHeld(int64_t step) const { shared_->held_at.store(step); }
  int64_t held_at() const { return shared_->held_at.load(); }
  bool held() const { return Holds(held_at()); }

  // For the learner. What all actors are waiting to hear; without a topic, if nothing.
  Question Asked() const;
  void Answer(const Question& question, const Values& sums) const;
  // Has them give up the batch instead.
  void Refuse(const Question& question) const;

  // Rung when a barrier is complete, answered or abandoned, and when a hold ends.
  Doorbell& news() const { return shared_->news; }

 private:
  // A position is an attempt, followed by so many bits for its barriers.
  static constexpr int kBarrierBits = 40;

  using SharedValues = std::array<std::atomic<double>, kMaxSums>;
  struct alignas(kCacheLine) Seat {
    std::atomic<uint64_t> position;
    // For odd and even barriers, since one actor may come to the next while another still reads.
    std::array<SharedValues, 2> values;
    std::array<std::atomic<Topic>, 2> topics;
  };
  struct Shared {
    std::atomic<uint64_t> attempt;
    std::atomic<int64_t> hold_from{std::numeric_limits<int64_t>::max()};
    std::atomic<int64_t> held_at{-1};
    std::atomic<uint64_t> answered;  // The position that `answer` is for, stored after it.
    SharedValues answer;
    std::atomic<double> crowded_until;  // Before this time, no one polls.
    alignas(kCacheLine) Doorbell news;
  };

  bool AllHaveCome(uint64_t position) const;
  void SumSeats(uint64_t position, std::span<double> values) const;

  bool spin_;
  bool spans_ranks_;
  SharedArray<Seat> seats_;
  SharedArray<float> gradients_;
  SharedMemory batch_;
  SharedArray<Shared> shared_{1};
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_EXCHANGE_SYNC_EXCHANGE_H_
