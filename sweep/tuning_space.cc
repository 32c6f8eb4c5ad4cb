#include "sweep/tuning_space.h"

#include <algorithm>

#include "common/config/config_names.h"
#include "keys/config_writer.h"

namespace hogpen {
namespace {

constexpr const char* kLayout = "actors.layout";
constexpr const char* kCount = "actors.count";
constexpr const char* kGroups = "actors.groups";
constexpr const char* kEngine = "engine";
constexpr const char* kDevice = "device";
constexpr const char* kAuto = "auto";
// Rates change slowly with the batch, so smaller steps would be lost in the noise.
constexpr int kBatchStep = 4;
constexpr int kLargestBatch = 4096;

}  // namespace

TuningSpace::TuningSpace(const Config& resolved, const Machine& machine, bool may_change_learning)
    : learns_(resolved.task == TaskKind::kLearn),
      one_batch_(learns_ && resolved.learn.update == UpdateMode::kSync &&
                 resolved.learn.total_envs),
      cores_(machine.cores) {
  std::vector<std::string> keys = {kLayout, kEngine, kCount};
  if (resolved.task != TaskKind::kBackprop) {
    batch_key_ =
        learns_ ? (resolved.learn.total_envs ? "learn.total_envs" : "learn.envs") : "infer.batch";
    keys.push_back(batch_key_);
  }
  keys.emplace_back(kGroups);
  // A CPU has neither of the last two.
  if (one_batch_ && !machine.gpus.empty() && resolved.precision == Precision::kFloat32 &&
      resolved.learn.precision == Precision::kFloat32 && !*resolved.learn.overlap) {
    keys.emplace_back(kDevice);
  }
  most_actors_ = (resolved.device->gpu || keys.back() == kDevice ? 2 : 1) * cores_;
  for (const std::string& key : keys) {
    if (may_change_learning || EffectOnLearning(key).empty()) {
      start_[key] = ValueOf(resolved, key);
    } else {
      held_.push_back(key);
    }
  }
  if (!held_.empty()) held_.emplace_back("learn.overlap");
  // Unless it was given, it follows the layout.
  if (held_.empty() && !resolved.origins.contains(kGroups)) start_[kGroups] = kAuto;
}

std::string TuningSpace::EffectOnLearning(const std::string& key) const {
  if (!learns_) return "";
  if (key == kCount && !one_batch_)
    return "it changes the policy lag and the number of environments";
  if (key == batch_key_) return "it changes the batch size and the updates per step";
  if (key == kGroups || key == "learn.overlap") return "it changes the policy lag";
  return "";
}

std::vector<Candidate> TuningSpace::Neighbours(const Candidate& from) const {
  std::vector<Candidate> neighbours;
  const auto add = [&](const std::string& key, const std::string& value) {
    if (from.contains(key) && from.at(key) != value) neighbours.emplace_back(from)[key] = value;
  };
  const auto number = [&](const std::string& key) {
    return !from.contains(key) ? 1 : (from.at(key) == kAuto ? cores_ : std::stoi(from.at(key)));
  };
  const int batch = number(batch_key_);
  const int count = number(kCount);

  add(kEngine, NameOf(EngineKind::kFused));
  if (from.contains(kDevice)) {
    // What suits one device says nothing of the other.
    Candidate& other = neighbours.emplace_back(from);
    other[kDevice] = from.at(kDevice) == "cpu" ? "cuda" : "cpu";
    other[kLayout] = other[kCount] = kAuto;
  }
  if (batch * kBatchStep <= kLargestBatch) add(batch_key_, std::to_string(batch * kBatchStep));
  add(kCount, std::to_string(cores_));
  for (const std::string& layout : NamesOf(LayoutKind{})) add(kLayout, layout);
  // More requests in flight make the server's batches larger.
  if (from.at(kLayout) == NameOf(LayoutKind::kServer)) add(kGroups, "4");
  add(kCount, std::to_string(std::min(count * 2, most_actors_)));
  add(kCount, std::to_string(std::max(count / 2, 1)));
  add(batch_key_, std::to_string(std::max(batch / kBatchStep, 1)));
  add(kEngine, NameOf(EngineKind::kTorch));
  return neighbours;
}

}  // namespace hogpen
