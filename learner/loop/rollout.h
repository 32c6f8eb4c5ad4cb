// A rollout on the host. Its observations are as the model saw them.
#ifndef HOGPEN_LEARNER_LOOP_ROLLOUT_H_
#define HOGPEN_LEARNER_LOOP_ROLLOUT_H_

#include <cstdint>
#include <memory>

#include "actors/tasks/task.h"
#include "engines/batch_plan.h"
#include "engines/engine.h"
#include "engines/rollout_view.h"

namespace hogpen {

struct Rollout : RolloutColumns {
  // The columns of `outcomes`. The score is NaN where no game has ended.
  enum Outcome : uint8_t { kNext, kScore, kInfo };

  static Columns OutcomeColumns(const LoopPlan& plan) {
    const int64_t keeps = plan.batch.keeps_outcomes ? 1 : 0;
    return {{"next", ColumnType::kUint8, keeps * plan.program.model.input().flag_offset()},
            {"score", ColumnType::kFloat32, keeps},
            {"info", ColumnType::kFloat32, std::ssize(plan.batch.info)}};
  }

  Rollout(const ActorContext& context, int slots)
      : table(RolloutColumnsOf(context.loop->program), TableRows(slots, context.loop->batch.steps)),
        outcomes(OutcomeColumns(*context.loop), table.rows()),
        observations(context.engine.MakeInputBuffer(
            {.rows = ObservationRows(slots, context.loop->batch.steps),
             .residence = Residence::kKept})),
        view(ViewOfRollout(context.loop->batch, context.engine.model().architecture().input(),
                           table, observations->bytes(0).data())),
        returns(context.loop->batch.returns) {}

  int64_t size() const { return view.Index(view.steps, 0); }
  bool pending(int64_t row) const { return view.endings()[row] == Ending::kPending; }

  Table table;
  Table outcomes;  // For BatchPlan::keeps_outcomes, with the same rows.
  std::unique_ptr<InputBuffer> observations;
  RolloutView view;
  int64_t first = 0;     // Of its Iteration.
  int64_t acted_at = 0;  // SharedModel::updates() when it began.
  // These two are after the rewards' normaliser.
  ReturnRule returns;
  float largest_return = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_ROLLOUT_H_
