#include "learner/loop/whole_steps.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace hogpen {
namespace {

InputBufferSpec ForSteps(InputBufferSpec use, const ActorContext& context, int slots) {
  use.rows = int64_t{slots} * context.loop->batch.steps;
  return use;
}

}  // namespace

WholeSteps::WholeSteps(const ActorContext& context, const WholeRows& plan, InputBufferSpec use,
                       int slots)
    : plan_(plan),
      one_(context.loop->program.model.input()),
      whole_(use.InputOf(context.loop->program.model)),
      rows_(context.engine.MakeInputBuffer(ForSteps(use, context, slots))),
      formula_(plan.formula, static_cast<int>(rows_->spec().rows)),
      computed_(rows_->spec().rows * plan.computed) {
  const std::vector<std::string>& kept = context.loop->batch.info;
  for (const std::string& name : plan.info)
    info_places_.push_back(static_cast<int>(std::ranges::find(kept, name) - kept.begin()));
}

InputBuffer& WholeSteps::Fill(const Rollout& rollout) {
  const int64_t count = rows_->spec().rows;
  formula_.Bind(rollout.table);
  formula_.Bind(WholeRows::kComputed, computed_.data());
  formula_.Run(count);
  const int64_t bytes = one_.observation_bytes();
  for (int64_t row = 0; row < count; ++row) {
    const std::byte* const from = rollout.observations->bytes(row).data();
    std::byte* const to = rows_->bytes(row).data();
    std::memcpy(to, from, bytes);
    std::memcpy(to + one_.flag_offset(), rollout.outcomes.row<std::byte>(Rollout::kNext, row),
                bytes);
    auto* extra = reinterpret_cast<float*>(to + (2 * one_.flag_offset()));
    for (const int place : info_places_)
      *extra++ = rollout.outcomes.row<float>(Rollout::kInfo, row)[place];
    std::copy_n(computed_.data() + (row * plan_.computed), plan_.computed, extra);
    if (whole_.state > 0)
      std::memcpy(to + whole_.flag_offset(), from + one_.flag_offset(),
                  sizeof(float) * (1 + whole_.state));
  }
  return *rows_;
}

Rewarder::Rewarder(const ActorContext& context, int slots)
    : program_(context.loop->program),
      steps_(context, *program_.reward_rows, {.rewarding = true}, slots),
      predictor_(context.engine.MakePredictor(
          {.max_rows = static_cast<int>(steps_.rows().spec().rows), .rewarding = true})),
      formula_(program_.reward, static_cast<int>(steps_.rows().spec().rows)) {}

Routine Rewarder::Apply(const Rollout& rollout) {
  predictor_->Submit(Rows{&steps_.Fill(rollout), 0, static_cast<int>(rollout.size())});
  co_yield *predictor_;
  formula_.Bind(kOutputBuffer, predictor_->outputs().data(), program_.model.rewarding().outputs());
  formula_.Bind(rollout.table);
  formula_.Run(rollout.size());
  for (int64_t row = 0; row < rollout.size(); ++row) {
    float& reward = rollout.view.floats(Rollout::kReward)[row];
    if (rollout.pending(row)) reward = 0;
    if (!std::isfinite(reward))
      throw LastingError("the function that was given as reward= returned " +
                         std::to_string(reward));
  }
}

}  // namespace hogpen
