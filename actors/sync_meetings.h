// One actor's part in the meetings of learn.update=sync. All actors make the same calls.
#ifndef HOGPEN_ACTORS_SYNC_MEETINGS_H_
#define HOGPEN_ACTORS_SYNC_MEETINGS_H_

#include <span>

#include "actors/environment_share.h"
#include "actors/sync_exchange.h"
#include "actors/task.h"
#include "actors/turn.h"

namespace hogpen {

class SyncMeetings {
 public:
  explicit SyncMeetings(const ActorContext& context);

  // Agrees on the next batch's steps, and waits for as long as the learner holds it.
  Routine NextTurn(Turn& turn);
  // Replaces each value with its sum over this rank's actors; with a `topic`, over all ranks'.
  Routine Sum(std::span<double> values = {}, Topic topic = Topic::kNone);
  // Comes to a meeting, and goes on without the others. After that there is no Sum or NextTurn.
  void Pass() { member_.Meet(); }
  // Whether all have passed the one that lies so many before this actor's last.
  bool AllHavePassed(size_t earlier) const { return member_.AllHaveCome(earlier); }
  // Whether an actor has been replaced since the turn began, so that all give the batch up.
  bool abandoned() const { return member_.abandoned(); }

 private:
  ActorContext context_;
  EnvironmentShare share_;
  Track track_;
  const SyncExchange& exchange_;
  SyncExchange::Member member_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_SYNC_MEETINGS_H_
