// How actors hand gradients to the learner: one mailbox each, in shared memory.
//
// Make it before forking. A mailbox belongs to its actor while it is empty and to the learner while
// it is full, so neither takes a lock, and an actor that dies half-way through a write leaves an
// empty mailbox.
#ifndef HOGPEN_ACTORS_EXCHANGE_GRADIENT_EXCHANGE_H_
#define HOGPEN_ACTORS_EXCHANGE_GRADIENT_EXCHANGE_H_

#include <atomic>
#include <cstdint>
#include <span>

#include "common/pending.h"
#include "common/process/doorbell.h"
#include "common/process/shared_memory.h"

namespace hogpen {

// What goes with a gradient.
struct GradientLabel {
  float learning_rate = 0;
  int64_t acted_at = 0;  // SharedModel::updates() when the rollout began.
};

class GradientExchange {
 public:
  // An actor's end. It is ready while the mailbox is empty.
  class Outbox : public Pending {
   public:
    Outbox(const GradientExchange& exchange, int actor) : exchange_(exchange), actor_(actor) {}

    // Needs Ready(). An empty gradient stands for zeros.
    void Post(std::span<const float> gradient, GradientLabel label);
    bool Ready() override { return !exchange_.full(actor_); }
    void Wait() override;

   private:
    const GradientExchange& exchange_;
    int actor_;
  };

  GradientExchange(int actors, int64_t gradient_size);

  // Acquires what the other side wrote before it filled or emptied the mailbox.
  bool full(int actor) const { return boxes_[actor].full.load(std::memory_order_acquire); }

  // For the learner, while the mailbox is full.
  std::span<float> gradient(int actor) const {
    return gradients_.items().subspan(actor * gradient_size_, gradient_size_);
  }
  GradientLabel label(int actor) const { return boxes_[actor].label; }
  void Empty(int actor) const;

  // Rung whenever the learner may have something to do.
  Doorbell& work() const { return work_[0]; }

 private:
  struct alignas(kCacheLine) Box {
    std::atomic<bool> full;
    GradientLabel label;
    Doorbell emptied;
  };

  int64_t gradient_size_;
  SharedArray<Box> boxes_;
  SharedArray<float> gradients_;
  SharedArray<Doorbell> work_{1};
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_EXCHANGE_GRADIENT_EXCHANGE_H_
