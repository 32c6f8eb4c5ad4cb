// What the loop of task `learn` does, as it was resolved. It is made before the fork.
#ifndef HOGPEN_ACTORS_LOOP_PLAN_H_
#define HOGPEN_ACTORS_LOOP_PLAN_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/dials.h"
#include "common/config/config.h"
#include "engines/batch_plan.h"
#include "engines/program.h"
#include "engines/replay/replay_view.h"
#include "objectives/schedule.h"

namespace hogpen {

class CallerBatch;  // actors/exchange/caller_batch.h
class CallLog;      // actors/exchange/call_log.h

// Which path a run takes. Each of the texts says why too, for people.
struct Placement {
  enum Environments : uint8_t {
    kOnHost,
    kFedOnGpu,     // A simulator whose observations stay on the GPU.
    kPlayedOnGpu,  // A header that is compiled into the batch's kernels.
  };

  bool batch_on_gpu = false;
  Environments environments = kOnHost;
  std::string batch_text;
  std::string environments_text;
  std::string kernels_text;
};

struct ReplayPlan {
  ReplayShape shape;
  int64_t size = 0;  // These three are as in ReplaySettings.
  int64_t start = 0;
  double updates_per_step = 1;
  double tau = 1;
  // How far the host's copy of a replay on the GPU may be behind. Empty if it is never saved.
  std::optional<double> mirror_seconds;
  int trainers = 1;  // The first so many actors each draw and train on a part of a minibatch.
  // Whether updates wait for the environments' step, as no core is free to take it meanwhile.
  bool awaits_steps = false;
};

struct LoopPlan {
  // The names of ActorRecord::statistics.
  std::vector<std::string> Statistics() const {
    std::vector<std::string> names = program.loss.statistics();
    names.emplace_back("gradient_norm");
    if (!replay) names.emplace_back("explained_variance");
    if (batch.kl.desired > 0) names.emplace_back("learning_rate");
    return names;
  }

  // Steps between changes of the copies of the weights that the learner keeps: the target network
  // of a program without replay, and the past opponent.
  std::optional<int64_t> copy_target_every() const { return replay ? std::nullopt : target_every; }
  std::optional<int64_t> swap_every() const {
    return self_play ? std::optional(self_play->swap_every) : std::nullopt;
  }

  // Whether steps are numbered before they are taken, so that a slot which sits out uses one up.
  bool numbers_ahead() const {
    return update == UpdateMode::kLockstep || (update == UpdateMode::kSync && overlap);
  }

  // The rows of the largest minibatch of an actor that has so many slots, unless it gathers
  // others'.
  int ActorRows(int slots) const {
    if (!replay) return batch.TrainedRows(slots);
    return (batch.replay->sequences + replay->trainers - 1) / replay->trainers * batch.sequence;
  }

  // Before KlRule::Adapt.
  float RateAt(int64_t step) const {
    Schedule now = schedule;
    if (dials)
      now.learning_rate = dials->At("learn.learning_rate", step).value_or(now.learning_rate);
    return now.RateAt(step);
  }

  Program program;
  BatchPlan batch;
  Schedule schedule;
  Placement placement;
  UpdateMode update = UpdateMode::kHogwild;
  bool overlap = false;
  // Under sync: whether the batch is that of all ranks; and on the host, whether the first actor
  // computes all gradients.
  bool spans_ranks = false;
  bool gathers = false;
  // Otherwise, whether their trainers write straight to the memory in which gradients are summed.
  bool trains_in_place = false;
  // Whether actors are held for an evaluation or a copy of the weights, so that the run repeats.
  bool pauses = false;
  int64_t taught_steps = 0;  // As in Problem.
  std::optional<int64_t> target_every;
  std::optional<SelfPlaySettings> self_play;
  int team = 0;  // Its place among so many teams that learn.
  int teams = 1;
  std::optional<ReplayPlan> replay;
  // These three are shared memory. The last two are null unless the run's caller has a use for
  // them.
  std::shared_ptr<const Dials> dials;
  std::shared_ptr<const CallLog> calls;
  std::shared_ptr<const CallerBatch> caller;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_LOOP_PLAN_H_
