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
  // `order` has room for the
  // slot's sequences, `stride` apart. `take` gets a minibatch, a place among its sequences, and a
  // sequence's first position in the lane.
  template <typename Take>
  HOGPEN_ANY_DEVICE void Share(int slot, Random random, int32_t* order, int64_t stride,
                               const Take& take) const {
    for (int i = 0; i < sequences; ++i) order[i * stride] = i;
    if (minibatches > 1) Shuffle(order, sequences, stride, random);
    const int before = skew + (slot * sequences);
    int minibatch = before % minibatches;
    int place = before / minibatches;
    for (int i = 0; i < sequences; ++i) {
      take(minibatch, place, order[i * stride] * sequence);
      if (++minibatch < minibatches) continue;
      minibatch = 0;
      ++place;
    }
  }

  int sequence = 1;
  int sequences = 1;  // In each lane.
  int minibatches = 1;
  int skew = 0;  // The minibatch that gets the first sequence of slot 0.
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_SHUFFLE_H_
