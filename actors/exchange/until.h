// A wait for a condition on shared memory.
#ifndef HOGPEN_ACTORS_EXCHANGE_UNTIL_H_
#define HOGPEN_ACTORS_EXCHANGE_UNTIL_H_

#include "common/pending.h"
#include "common/process/doorbell.h"

namespace hogpen {

// Ready when `done` says so.
template <typename Done>
class Until : public Pending {
 public:
  Until(Doorbell& bell, Done done) : bell_(bell), done_(done) {}

  bool Ready() override { return done_(); }
  void Wait() override { bell_.Wait(done_); }

 private:
  Doorbell& bell_;
  Done done_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_EXCHANGE_UNTIL_H_
