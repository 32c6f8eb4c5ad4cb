// A user's own recurrent cell. Its body becomes jobs as any graph does, which a loop runs for one
// step of all sequences at a time. The gradients of its weights are taken over all steps at once.
//
// Inside the loop the rows lie step by step, so that each step's are together.
#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include "engines/cuda/fused/jobs/feeds.h"
#include "engines/cuda/fused/jobs/gathers.h"
#include "engines/cuda/fused/jobs/values.h"
#include "engines/cuda/fused/schedule.h"
#include "engines/cuda/kernels/row_order.h"

namespace hogpen::fused {
namespace {

// `from` has `outer` runs of rows.
Job TransposeJob(Array* from, Array* to, int outer) {
  const auto alone = [outer](const Job& job, const ArrayMemory& memory, Launches& stage) {
    const RowTransposition rows{memory(job.reads[0]),
                                memory(job.writes[0]),
                                job.reads[0]->pitch(),
                                job.writes[0]->pitch(),
                                static_cast<int>(job.reads[0]->width),
                                outer,
                                memory.rows() / outer};
    stage.all.push_back(
        {[rows](const RowList&, cudaStream_t stream) { TransposeRows(rows, stream); }});
  };
  return {.kind = Job::kAlone, .reads = {from}, .writes = {to}, .alone = alone};
}

Value& Transposed(Schedule& schedule, Value& from, int outer) {
  Value& to = schedule.Result(from.order, from.width);
  to.learned = from.learned;
  schedule.Add(TransposeJob(from.data, to.data, outer));
  schedule.PlanBackward(to, [&, outer] {
    Array* const gradient = schedule.NewGradient(from.data);
    schedule.Add(TransposeJob(to.gradient, gradient, schedule.spec().rows / outer));
    schedule.GiveGradient(from, gradient);
  });
  return to;
}

// Zeros for the rows that start an episode.
Job RestartJob(const Node& cell, Array* from, Array* flags, Array* to) {
  return ComputedJob(
      fmt::format("{{1}}.At<1>(row, 0)[0] > {} ? {{0}}.At<1>(row, place) : Floats<1>()",
                  Literal(static_cast<float>(cell.Real("restart", 0)))),
      1, {from, flags}, {}, to, 3);
}

// Two arrays in one memory: what the second has for a step, the first has for the next.
std::pair<Array*, Array*> Staggered(Schedule& schedule, Array array) {
  const NetworkSpec& spec = schedule.spec();
  const int64_t step_bytes = spec.rows / spec.sequence * array.pitch() * array.value_bytes();
  auto* const memory = schedule.arena().Zeros<std::byte>(step_bytes * (spec.sequence + 1));
  array.outside_pitch = array.pitch();
  array.data = memory;
  Array* const first = schedule.NewArray(array);
  array.data = memory + step_bytes;
  return {first, schedule.NewArray(array)};
}

Value& Whole(Schedule& schedule, Value& value, bool bf16 = false) {
  return schedule.Read(value, {Strided(value.size()), value.size(), bf16});
}

Value& NextState(Schedule& schedule, const Node& cell, Value& result) {
  return Whole(schedule,
               schedule.View(result, Strided(cell.state, result.size() - cell.state), cell.state));
}

Value& OneStep(Schedule& schedule, const Node& cell, Value& x, Array* stored) {
  Value& before = schedule.Result(Strided(cell.state), cell.state);
  before.learned = false;
  schedule.Add(RestartJob(cell, stored, schedule.Flags(), before.data));
  return schedule.Body(x, before);
}

Value& AllSteps(Schedule& schedule, const Node& cell, Value& given, Array* stored) {
  const int steps = schedule.spec().sequence;
  const int sequences = schedule.spec().rows / steps;
  Array* const flags = schedule.NewArray({1, 1});
  schedule.Add(TransposeJob(schedule.Flags(), flags, sequences));
  const auto [earlier, later] = Staggered(schedule, *stored);
  schedule.Add(TransposeJob(stored, earlier, sequences));
  Value& x = Transposed(schedule, given, sequences);
  // Its gradient has arrived before that of anything in the loop.
  Value& y = schedule.Result(Strided(cell.shape[0]), cell.shape[0]);
  const auto [of_before, of_next] =
      Staggered(schedule, {cell.state, cell.state, schedule.spec().bf16(), /*gradient=*/true});

  schedule.PlanBackward(y, [&] { schedule.EndLoop(/*backwards=*/true); });
  schedule.BeginLoop();
  Value& before = schedule.Result(Strided(cell.state), cell.state);
  schedule.Add(RestartJob(cell, earlier, flags, before.data));
  schedule.PlanBackward(before, [&, flags, of_before] {
    schedule.Add(RestartJob(cell, before.gradient, flags, of_before));
  });
  Value& result = Whole(schedule, schedule.Body(x, before));
  Value& next = NextState(schedule, cell, result);
  schedule.Add(CopyJob(next.data, later));
  schedule.EndLoop(/*backwards=*/false);

  schedule.Add(TransposeJob(result.data, y.data, steps));
  schedule.PlanBackward(y, [&, steps, of_next] {
    Array* const gradient = schedule.NewGradient(y.data);
    schedule.Add(TransposeJob(y.gradient, gradient, schedule.spec().rows / steps));
    schedule.BeginLoop();
    schedule.GiveGradient(result, gradient);
    schedule.GiveGradient(next, of_next);
  });
  return y;
}

}  // namespace

Value& ScheduleCell(Schedule& schedule, const Node& node) {
  const NetworkSpec& spec = schedule.spec();
  Value& x = Whole(schedule, schedule.Input(), schedule.Input().bf16);
  Array* const stored = schedule.NewArray({node.state, node.state});
  schedule.Add(RunJob(
      {.offset = schedule.graph().input().flag_offset() + (4 * (1 + node.state_offset))}, stored));
  Value& y = (spec.sequence > 1 ? AllSteps : OneStep)(schedule, node, x, stored);
  if (spec.outputs != nullptr) {
    schedule.Add(CopyJob(
        NextState(schedule, node, y).data,
        schedule.OutputColumns(spec.architecture->head_outputs() + node.state_offset, node.state)));
  }
  return y;
}

}  // namespace hogpen::fused
