#include "learner/self_play/opponent_pool.h"

#include <utility>

#include "common/error.h"
#include "common/files/output_file.h"
#include "learner/saving/run_files.h"
#include "learner/saving/step_files.h"
#include "models/files/saved_model.h"
#include "models/files/state_dict.h"

namespace hogpen {

OpponentPool::OpponentPool(const SharedModel& model, int size,
                           const std::optional<std::filesystem::path>& run_folder,
                           std::vector<std::string>& notes)
    : model_(model), size_(size) {
  if (!run_folder) return;
  folder_ = *run_folder / kOpponentFolder;
  // A version starts as a copy of these, for the constants that its file does not name.
  const std::span<const float> online = model.weights(Weights::kOnline);
  for (const std::filesystem::path& file : ListStepFiles(*folder_)) {
    if (versions_.size() == size_) break;
    auto weights = std::make_shared<std::vector<float>>(online.begin(), online.end());
    try {
      RestoreTensors(model.architecture(), ReadSafetensors(file), "", *weights);
      versions_[StepsOfFile(file)] = std::move(weights);
    } catch (const UsageError& error) {
      notes.push_back("passed over the opponent " + file.filename().string() + ": " + error.what());
    }
  }
}

OpponentPool::Versions OpponentPool::versions() const {
  const std::scoped_lock lock(mutex_);
  return versions_;
}

void OpponentPool::Add(int64_t steps) {
  const std::span<const float> online = model_.weights(Weights::kOnline);
  auto weights = std::make_shared<const std::vector<float>>(online.begin(), online.end());
  if (folder_) {
    TensorFile file = ToTensorFile(model_, Weights::kOnline);
    StoreTensors(model_.architecture(), *weights, "", file);  // Actors may have moved on.
    MakeFolder(*folder_);
    WriteSafetensors(*folder_ / StepFileName(steps), file);
    KeepNewestStepFiles(*folder_, size_);
  }
  const std::scoped_lock lock(mutex_);
  versions_[steps] = std::move(weights);
  if (versions_.size() > size_) versions_.erase(versions_.begin());
}

}  // namespace hogpen
