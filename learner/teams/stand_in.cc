#include "learner/teams/stand_in.h"

#include "engines/registry.h"
#include "models/files/saved_model.h"
#include "models/files/state_dict.h"

namespace hogpen {

void LoadForPlay(const TensorFile& file, const SharedModel& model) {
  for (const Weights which : {Weights::kOnline, Weights::kSnapshot}) {
    RestoreTensors(model.architecture(), file, "", model.weights(which));
    model.MarkChanged(which);
  }
  RestoreNormalizers(file, model);
}

StandIn::StandIn(const Plan& team, const TensorFile* weights, int envs, bool samples, StreamKey key)
    : slots_(envs * team.actors.agents),
      model_(team.architecture, team.config.seed,
             {.observations = *team.config.learn.normalize.observations}),
      normalizer_(team.architecture.input()),
      state_(team.architecture, slots_) {
  if (weights != nullptr) {
    LoadForPlay(*weights, model_);
    normalizer_.Freeze(model_.observation_moments().Get(SharedMoments::kSnapshot));
    engine_ = LoadEngine(*team.config.engine, /*on_gpu=*/false)({.model = &model_});
  }
  policy_.emplace(*team.task->Interface(), normalizer_, engine_.get(), Weights::kSnapshot, slots_,
                  samples);
  key.index *= team.actors.agents;
  for (int slot = 0; slot < slots_; ++slot, ++key.index) streams_.emplace_back(key);
}

void StandIn::Act(const StepTables& tables) {
  listed_.clear();
  for (int slot = 0; slot < slots_; ++slot) {
    const Transition& transition = tables.transitions[slot];
    if (!transition.pending && transition.outcome.ended()) state_.Reset(slot);
    if (!transition.idle) listed_.push_back(slot);
  }
  policy_->Act(tables, slots_, listed_, state_, streams_);
}

}  // namespace hogpen
