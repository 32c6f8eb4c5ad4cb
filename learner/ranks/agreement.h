// What the ranks of a run settle, most of it before any actor starts. Every rank makes the same
// calls.
#ifndef HOGPEN_LEARNER_RANKS_AGREEMENT_H_
#define HOGPEN_LEARNER_RANKS_AGREEMENT_H_

#include <functional>

#include "learner/planning/resolve.h"
#include "learner/ranks/rank_group.h"
#include "learner/saving/resume.h"
#include "models/shared/shared_model.h"

namespace hogpen {

// The group's rank, with only those ranks sharing its cores that the launcher has not bound to
// others.
Rank FindSharers(RankGroup& group);

// Throws UsageError on every rank if any two differ in their settings or their version.
void RequireSameSettings(RankGroup& group, const Plan& plan);

// Only the first rank calls `decide`. Every rank returns its answer, or throws its error.
// `group` is null for a run of one rank.
bool FirstRankDecides(RankGroup* group, const std::function<bool()>& decide);

// Gives every rank the first one's `model` and `resumption`, before any engine is made.
Resumption ShareStart(RankGroup& group, const Config& config, const SharedModel& model,
                      Resumption resumption);

// Gives the model's normalisers what the other ranks' actors have seen so far.
void ShareNormalizers(RankGroup& group, const SharedModel& model);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_RANKS_AGREEMENT_H_
