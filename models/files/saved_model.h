// A model as a file holds it: its weights, its normalisers and its description.
#ifndef HOGPEN_MODELS_FILES_SAVED_MODEL_H_
#define HOGPEN_MODELS_FILES_SAVED_MODEL_H_

#include "models/files/safetensors.h"
#include "models/shared/shared_model.h"

namespace hogpen {

// Of the online weights or the snapshot, as the host has them. Throws RunError, naming the tensor,
// if a value is not finite.
TensorFile ToTensorFile(const SharedModel& model, Weights which);

// Whether the file's weights were trained on standardised observations.
bool NormalizesObservations(const TensorFile& file);

// Copies whatever `from` says of normalisers.
void CopyNormalizers(const TensorFile& from, TensorFile& to);

// Has the model inherit those normalisers that both it and the file have. Throws UsageError if they
// are damaged, or if the file's weights need standardised observations and the model has none.
void RestoreNormalizers(const TensorFile& file, const SharedModel& model);

// After that, where rewards may have another unit now: their statistics only set the first limits.
void DoubtRewardScale(const SharedModel& model);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_FILES_SAVED_MODEL_H_
