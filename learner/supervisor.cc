#include "learner/supervisor.h"

#include <fmt/format.h>

#include <algorithm>

#include "actors/actor_loop.h"
#include "common/clock.h"
#include "common/error.h"

namespace hogpen {
namespace {

// A longer gap between checks means that the learner was not running.
constexpr double kLongestGap = 0.05;

}  // namespace

Supervisor::Supervisor(const Scoreboard& scoreboard, Layout& layout,
                       const DeadlineSettings& deadlines)
    : scoreboard_(scoreboard),
      layout_(layout),
      deadlines_(deadlines),
      watches_(scoreboard.records().size()),
      last_check_(Now()) {}

ActorPhase Supervisor::Check() {
  const double now = Now();
  watched_ += std::min(now - last_check_, kLongestGap);
  last_check_ = now;
  if (!scoreboard_.stopping()) watched_until_stop_ = watched_;

  ActorPhase slowest = ActorPhase::kFinished;
  for (size_t actor = 0; actor < watches_.size(); ++actor) {
    slowest = std::min(slowest, CheckActor(static_cast<int>(actor)));
  }
  // Actors that wait on the learner show signs of life, even if it never answers.
  const Totals totals = scoreboard_.Sum();
  const int64_t work = totals.steps + totals.gradients;
  if (work != run_.activity || !scoreboard_.started()) run_ = {work, watched_};
  if (watched_ - run_.last_active > 2 * deadlines_.progress) {
    throw RunError(
        fmt::format("the actors have waited {:g} s for the learner; if it is only slow, raise "
                    "deadlines.progress",
                    2 * deadlines_.progress));
  }
  return slowest;
}

ActorPhase Supervisor::CheckActor(int actor) {
  const ActorRecord& record = scoreboard_.records()[actor];
  const auto fail = [&](const std::string& what) {
    return RunError(ActorName(actor) + " " + what);
  };
  const auto overdue = [&](const char* what, const char* key, double limit) {
    return fail(fmt::format("{} {:g} s; if it is only slow, raise deadlines.{}", what, limit, key));
  };

  // The phase is read second: an actor that has ended has said all that it will.
  const std::optional<std::string> ended = layout_.Ended(actor);
  const ActorPhase phase = record.phase();
  if (phase == ActorPhase::kFailed) throw fail("failed: " + record.error());
  if (phase == ActorPhase::kFinished) return phase;
  if (ended) throw fail(*ended);

  Watch& watch = watches_[actor];
  const int64_t activity = record.beats.get() + record.gradients.get();
  if (activity != watch.activity || !scoreboard_.started()) watch = {activity, watched_};
  if (phase == ActorPhase::kStarting && watched_ > deadlines_.startup) {
    throw overdue("was not ready within", "startup", deadlines_.startup);
  }
  if (watched_ - watch.last_active > deadlines_.progress) {
    throw overdue("has made no progress for", "progress", deadlines_.progress);
  }
  if (watched_ - watched_until_stop_ > deadlines_.shutdown) {
    throw overdue("did not stop within", "shutdown", deadlines_.shutdown);
  }
  return phase;
}

}  // namespace hogpen
