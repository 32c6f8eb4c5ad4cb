// The losses that engines can train on. A new one is a header like these, an entry here, its labels
// in objective.cc, and its autograd form in engines/torch/losses.cc.
#ifndef HOGPEN_OBJECTIVES_OBJECTIVE_H_
#define HOGPEN_OBJECTIVES_OBJECTIVE_H_

#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "common/spaces/table.h"
#include "objectives/action_value_loss.h"
#include "objectives/clipped_surrogate_loss.h"
#include "objectives/policy_gradient_loss.h"
#include "objectives/soft_actor_critic_loss.h"
#include "objectives/temporal_difference_loss.h"

namespace hogpen {

using Objective = std::variant<ActionValueLoss, PolicyGradientLoss, ClippedSurrogateLoss,
                               TemporalDifferenceLoss, SoftActorCriticLoss>;
static_assert(std::is_trivially_copyable_v<Objective>);

inline Columns LabelsOf(const Objective& objective) {
  return std::visit([](const auto& loss) { return loss.Labels(); }, objective);
}

inline std::vector<std::string> StatisticsOf(const Objective& objective) {
  return std::visit(
      [](const auto& loss) {
        static_assert(std::decay_t<decltype(loss)>::kStatistics.size() <= kMaxLossStatistics);
        return std::vector<std::string>(loss.kStatistics.begin(), loss.kStatistics.end());
      },
      objective);
}

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_OBJECTIVE_H_
