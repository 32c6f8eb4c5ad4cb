// The steps at which periodic evaluations fall due. They follow from the settings alone, so a
// resumed run has the same ones.
#ifndef HOGPEN_LEARNER_EVALUATION_EVALUATION_SCHEDULE_H_
#define HOGPEN_LEARNER_EVALUATION_EVALUATION_SCHEDULE_H_

#include <algorithm>
#include <cstdint>
#include <limits>

#include "common/config/config.h"

namespace hogpen {

// The first one after `step`: a multiple of eval.every, or the largest number if there is none.
inline int64_t NextEvaluation(const EvalSettings& eval, int64_t step) {
  if (!eval.every) return std::numeric_limits<int64_t>::max();
  const int64_t past = step / *eval.every;
  int64_t period = eval.growth > 0 ? 1 : past + 1;
  while (period <= past)
    period += std::max<int64_t>(1, static_cast<int64_t>(eval.growth * static_cast<double>(period)));
  return period * *eval.every;
}

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_EVALUATION_EVALUATION_SCHEDULE_H_
