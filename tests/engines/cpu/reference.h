// The layers and the loss in double precision, one value at a time, in PyTorch's layouts.
#ifndef HOGPEN_TESTS_ENGINES_CPU_REFERENCE_H_
#define HOGPEN_TESTS_ENGINES_CPU_REFERENCE_H_

#include <vector>

#include "engines/engine.h"
#include "models/shared/shared_model.h"

namespace hogpen {

struct Reference {
  std::vector<double> outputs;
  double loss = 0;
  std::vector<double> gradient;  // Not clipped.
};

Reference ComputeReference(const SharedModel& model, const TrainingBatch& batch);

}  // namespace hogpen

#endif  // HOGPEN_TESTS_ENGINES_CPU_REFERENCE_H_
