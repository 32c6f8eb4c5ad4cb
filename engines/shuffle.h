// How an epoch shares a rollout's rows out to its minibatches, on the host and on a GPU.
//
// Each slot's sequences are put in an order of its own, and go to the minibatches in turn. So no
// draw depends on which actor or rank has which slot.
#ifndef HOGPEN_ENGINES_SHUFFLE_H_
#define HOGPEN_ENGINES_SHUFFLE_H_

#include <cstdint>

#include "common/any_device.h"
#include "common/random.h"
#include "engines/rollout_view.h"

namespace hogpen {

struct MinibatchShuffle {
  // `order` receives the numbers of a slot's sequences, `stride` apart.
  HOGPEN_ANY_DEVICE void Order(Random random, int32_t* order, int64_t stride) const {
    for (int i = 0; i < sequences; ++i) order[i * stride] = i;
    if (minibatches > 1) Shuffle(order, sequences, stride, random);
  }

  struct Place {
    int minibatch;
    int place;  // Among its sequences.
  };
  // Of the sequence that has that turn in the slot's order.
  HOGPEN_ANY_DEVICE Place PlaceOf(int slot, int turn) const {
    const int before = skew + (slot * sequences) + turn;
    return {before % minibatches, before / minibatches};
  }

  int sequence = 1;
  int sequences = 1;  // In each lane.
  int minibatches = 1;
  int skew = 0;  // The minibatch that gets the first sequence of slot 0.
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_SHUFFLE_H_
