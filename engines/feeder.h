// Where a collector leaves the steps of environments on the host, and gets their actions.
//
// Behind it is a rollout or a replay, on the host or on a GPU. One thread uses it at a time.
#ifndef HOGPEN_ENGINES_FEEDER_H_
#define HOGPEN_ENGINES_FEEDER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "common/routine.h"
#include "common/spaces/table.h"
#include "engines/batch_plan.h"
#include "engines/rollout_view.h"
#include "objectives/distribution.h"

namespace hogpen {

class Feeder {
 public:
  // The first three are Distribution::ActionColumns.
  enum Field : uint8_t { kChoices, kSample, kMask, kLastMask, kSlot, kHindsight, kScore, kInfo };

  static Columns ColumnsFor(const Distribution& policy, const BatchPlan& plan) {
    Columns columns = policy.ActionColumns();
    columns.insert(columns.end(), {policy.MaskColumn("last_mask"),
                                   {"slot", ColumnType::kUint8, sizeof(SlotStep)},
                                   {"hindsight", ColumnType::kUint8, plan.hindsight_bytes()},
                                   {"score", ColumnType::kFloat32, plan.keeps_outcomes ? 1 : 0},
                                   {"info", ColumnType::kFloat32, std::ssize(plan.info)}});
    return columns;
  }

  Feeder() = default;
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;
  virtual ~Feeder() = default;

  // A row for each slot. Step gives the choices and the samples, and takes the rest. With
  // StepNumber::taught it takes those two as well.
  virtual const Table& table() const = 0;
  // For the next Step, end to end: not normalised, and without a recurrent state. The last ones are
  // read where an episode was truncated, or with BatchPlan::keeps_outcomes has ended. Both are
  // empty if they come from a GPU's memory.
  virtual std::span<std::byte> observations() = 0;
  virtual std::span<std::byte> last_observations() = 0;
  // If they do: the CUDA IPC handle of both, end to end.
  virtual std::array<std::byte, 64> ShareObservations() const { return {}; }

  // Records the outcomes, and runs the model and the program's `act`. A rollout's steps come in
  // order.
  virtual Routine Step(StepNumber number) = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_FEEDER_H_
