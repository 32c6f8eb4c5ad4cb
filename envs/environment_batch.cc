#include "envs/environment_batch.h"

namespace hogpen {

EnvironmentBatch::EnvironmentBatch(const EnvironmentKind& kind, int count, StreamKey key)
    : row_bytes_(kind.observation.row_bytes()) {
  for (int i = 0; i < count; ++i, ++key.index) members_.push_back({kind.make(), Random(key)});
}

void EnvironmentBatch::Reset(std::span<std::byte> observations) {
  for (size_t i = 0; i < members_.size(); ++i) {
    auto& [environment, random, episode_return] = members_[i];
    environment->Reset(random);
    environment->Observe(Row(observations, i));
    episode_return = 0;
  }
}

void EnvironmentBatch::Step(std::span<const int32_t> actions, std::span<Transition> transitions,
                            std::span<std::byte> observations,
                            std::span<std::byte> last_observations) {
  for (size_t i = 0; i < actions.size(); ++i) {
    auto& [environment, random, episode_return] = members_[i];
    const Outcome outcome = environment->Step(actions[i], random);
    episode_return += outcome.reward;
    transitions[i] = {outcome, episode_return};
    if (outcome.ended()) {
      environment->Observe(Row(last_observations, i));
      environment->Reset(random);
      episode_return = 0;
    }
    environment->Observe(Row(observations, i));
  }
}

}  // namespace hogpen
