#include "engines/replay/draw_memory.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace hogpen {
namespace {

std::vector<FloatRun> FloatRunsOf(const InputSpec& input) {
  std::vector<FloatRun> runs;
  for (int32_t feature = 0; const InputRun& run : input.Runs()) {
    const auto size = static_cast<int32_t>(run.size);
    if (run.type == InputType::kFloat32) runs.push_back({run.offset, size, feature});
    feature += size;
  }
  return runs;
}

template <typename T>
Column Array(int64_t count) {
  return {"", ColumnType::kUint8, count * int64_t{sizeof(T)}};
}

// As DrawMemory::Field numbers them.
Columns DrawColumns(const Program& program, const BatchPlan& plan, const ReplayShape& shape) {
  const int sequences = plan.replay->sequences;
  return {Array<double>(PriorityTree().LayOut(shape.lanes * shape.capacity)),
          Array<int64_t>(shape.lanes),
          Array<double>(1),
          Array<StateCopy>(std::ssize(program.states)),
          Array<FloatRun>(std::ssize(FloatRunsOf(program.model.input()))),
          Array<int32_t>(plan.TrainedRows(0)),
          Array<int64_t>(plan.TrainedRows(0)),
          Array<double>(sequences),
          Array<int32_t>(sequences)};
}

}  // namespace

size_t DrawMemory::Bytes(const Program& program, const BatchPlan& plan, const ReplayShape& shape) {
  return Table::Bytes(DrawColumns(program, plan, shape), 1);
}

DrawMemory::DrawMemory(const Program& program, const BatchPlan& plan, const Replay& replay,
                       StreamKey key, std::byte* storage)
    : view_{.replay = replay.view(),
            .stream = Random(
                {key.seed, Purpose::kMinibatch, key.host, key.actor, key.restart, key.index}),
            .sequences = plan.replay->sequences,
            .sequence = plan.sequence,
            .burn_in = plan.replay->burn_in,
            .n_step = plan.replay->n_step,
            .priority = plan.replay->priority,
            .importance = plan.replay->importance,
            .goals = plan.replay->goals,
            .continuous = program.policy.continuous,
            .noise = program.noise,
            .state_count = static_cast<int>(program.states.size()),
            .row_bytes = program.model.training().input().row_bytes(),
            .next_at = program.model.input().flag_offset(),
            .flag_at = program.model.training().input().flag_offset()},
      states_(program.states),
      runs_(FloatRunsOf(program.model.input())),
      table_(DrawColumns(program, plan, replay.shape()), 1, storage) {
  view_.tree.LayOut(replay.shape().lanes * replay.shape().capacity);
  view_.run_count = static_cast<int>(runs_.size());
  if (storage == nullptr) Reset();
}

void DrawMemory::Reset() const {
  std::ranges::fill(bytes(), std::byte{});
  *table_.row<double>(kHighest) = 1;
  std::ranges::copy(states_, table_.row<StateCopy>(kStates));
  std::ranges::copy(runs_, table_.row<FloatRun>(kRuns));
  View(bytes().data(), nullptr, Table({}, 0)).tree.CatchUp<OneThread>(view_.replay);
}

DrawView DrawMemory::View(std::byte* memory, std::byte* rows, const Table& labels) const {
  const Table table(table_.columns(), 1, memory);
  DrawView view = view_;
  view.tree.sums = table.row<double>(kSums);
  view.tree.seen = table.row<int64_t>(kSeen);
  view.tree.highest = table.row<double>(kHighest);
  view.states = table.row<StateCopy>(kStates);
  view.runs = table.row<FloatRun>(kRuns);
  view.listed = table.row<int32_t>(kListed);
  view.leaves = table.row<int64_t>(kLeaves);
  view.drawn = table.row<double>(kDrawn);
  view.ages = table.row<int32_t>(kAges);
  view.rows = rows;
  view.labels = labels.View();
  return view;
}

}  // namespace hogpen
