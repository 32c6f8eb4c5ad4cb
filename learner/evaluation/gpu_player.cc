#include "learner/evaluation/gpu_player.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "common/clock.h"
#include "common/error.h"
#include "engines/device_episodes.h"
#include "envs/native/device_environment.h"
#include "learner/evaluation/player.h"

namespace hogpen {
namespace {

// Between two looks at whether the games are over.
constexpr int kStepsInLaunch = 32;

class GpuPlayer : public GamePlayer {
 public:
  GpuPlayer(const EnvironmentKind& kind, const ModelInterface& interface, Engine& engine,
            const EvalSettings& eval, Track track)
      : kind_(kind),
        envs_(std::min(MostGames(eval), kMostEnvsOnGpu)),
        agents_(kind.agents()),
        max_steps_(eval.max_steps),
        track_(track),
        program_{.model = engine.model().architecture(),
                 .policy = interface.actions.distribution(),
                 .act = ActionFormula(interface.actions.distribution(), /*samples=*/false)},
        episodes_(engine.MakeEpisodes({.program = &program_,
                                       .environment = std::make_shared<DeviceEnvironment>(ForDevice(
                                           kind_, interface.observations, program_.policy.masked)),
                                       .envs = envs_,
                                       .steps = kStepsInLaunch})) {}

  void StartEnvironments(int /*games*/) override { episodes_->Prepare(); }

  std::optional<Games> Play(int games, StreamKey key, const Cancel& cancel) override {
    Games played;
    played.by_agent.resize(games, AgentScores(agents_, 0.0));
    over_.Set(0);
    steps_.Set(0);
    ready_at_ = Now();
    track_.Switch(Activity::kInference);
    bool finished = true;
    for (int first = 0; finished && first < games; first += envs_, key.index += envs_)
      finished = PlayRound(first, key, cancel, played);
    track_.Switch(Activity::kWaiting);
    if (!finished) return std::nullopt;
    played.SumUp();
    return played;
  }

 private:
  // One game in each environment, from number `first` on. Returns false if it is cancelled.
  bool PlayRound(int first, StreamKey key, const Cancel& cancel, Games& played) {
    std::vector<int> open;
    for (int env = 0; env < envs_ && first + env < std::ssize(played.by_agent); ++env)
      open.push_back(env);
    episodes_->Reset(key);
    for (int64_t taken = 0; !open.empty() && taken < max_steps_; taken += kStepsInLaunch) {
      if (cancel()) return false;
      episodes_->Submit();
      episodes_->Finish();
      if (const int fault = episodes_->fault(); fault != 0)
        throw RunError(DescribeDeviceFault(kind_, fault));
      over_.Add(static_cast<int64_t>(
          std::erase_if(open, [&](int env) { return Score(first, env, taken, played); })));
    }
    played.cut_short += static_cast<int>(open.size());
    over_.Add(std::ssize(open));
    return true;
  }

  // Takes in the last launch, which followed `taken` steps. Returns whether the game is over.
  bool Score(int first, int env, int64_t taken, Games& played) {
    AgentScores& scores = played.by_agent[first + env];
    for (int64_t step = 0; step < std::min<int64_t>(kStepsInLaunch, max_steps_ - taken); ++step) {
      const int64_t slot = ((step * envs_) + env) * agents_;
      for (int agent = 0; agent < agents_; ++agent) {
        const float reward = episodes_->rewards()[slot + agent];
        if (!std::isfinite(reward))
          throw RunError(
              fmt::format("an environment gave a reward that is not finite: {}", reward));
        scores[agent] = scores[agent].value_or(0) + reward;
      }
      CountStep(taken + step + 1, episodes_->rewards()[slot], played);
      if (episodes_->endings()[slot] != Ending::kNone) return true;
    }
    return false;
  }

  EnvironmentKind kind_;
  int envs_;
  int agents_;
  int64_t max_steps_;
  Track track_;
  Program program_;
  std::shared_ptr<DeviceEpisodes> episodes_;
};

}  // namespace

std::unique_ptr<GamePlayer> MakeGpuPlayer(const EnvironmentKind& kind,
                                          const ModelInterface& interface, Engine& engine,
                                          const EvalSettings& eval, Track track) {
  return std::make_unique<GpuPlayer>(kind, interface, engine, eval, track);
}

}  // namespace hogpen
