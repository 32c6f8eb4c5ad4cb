#include "engines/cuda/fused/fused_batch.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <optional>
#include <variant>
#include <vector>

#include "engines/cuda/fused/batch_learner.h"
#include "engines/cuda/fused/device_player.h"
#include "engines/cuda/fused/fused_feeder.h"
#include "gpu/cuda_completion.h"
#include "models/input_normalizer.h"

namespace hogpen::fused {
namespace {

Moments MomentsOf(std::span<const FeatureMoments> features) {
  Moments moments;
  for (const FeatureMoments& feature : features) {
    moments.count = feature.count;
    moments.rough = feature.rough;
    if (!std::isnan(moments.peak)) moments.peak = std::max(feature.peak, moments.peak);
    moments.means.push_back(feature.mean);
    moments.squares.push_back(feature.squares);
    moments.distances.push_back(feature.distances);
  }
  return moments;
}

// The pinned memory of one turn in flight.
struct Flight {
  Flight(size_t settings_bytes, int64_t features, int episode_count, GpuWait wait)
      : settings(settings_bytes),
        figures(sizeof(TurnFigures)),
        observations(sizeof(FeatureMoments) * (features + 1)),
        episodes(sizeof(Episode) * episode_count),
        played(wait),
        done(wait) {}

  gpu::PinnedMemory settings;
  gpu::PinnedMemory figures;
  gpu::PinnedMemory observations;
  gpu::PinnedMemory episodes;
  int planned_updates = 0;
  gpu::Completion played;
  gpu::Completion done;
};

class FusedBatch : public DeviceBatch {
 public:
  FusedBatch(const CudaEngine& engine, DeviceBatchSpec given, cudaStream_t set_up)
      : engine_(engine),
        model_(engine.model()),
        spec_(std::move(given)),
        updates_(spec_.epochs * spec_.minibatches),
        settings_bytes_(sizeof(TurnSettings) + (sizeof(OptimizerStep) * updates_)),
        arena_(set_up),
        settings_(reinterpret_cast<TurnSettings*>(
            arena_.Zeros<std::byte>(static_cast<int64_t>(settings_bytes_)))),
        first_normalizer_(NormalizerOf(model_.observation_moments().Sum(), spec_.counted)),
        online_(engine.OnDevice(model_.weights(Weights::kOnline))),
        stream_(engine.spec().gpu, /*background=*/true) {
    if (spec_.overlap) {
      for (float*& weights : acting_weights_) {
        weights = arena_.Zeros<float>(model_.architecture().flat_size());
        gpu::CopyAndWait(weights, online_, model_.weights(Weights::kOnline).size_bytes(), set_up);
        AddStage(weights);
      }
      trained_.emplace(arena_, spec_, model_, first_normalizer_);
      latest_normalizer_ = arena_.Copy(first_normalizer_);
    } else {
      AddStage(online_);
      latest_normalizer_ = stages_[0].memory.normalizer();
    }
    learner_.emplace(engine, spec_, trained_ ? *trained_ : stages_[0].memory, settings_,
                     latest_normalizer_, set_up);
    if (spec_.environment != nullptr) {
      player_.emplace(spec_, stages_[0].memory, stages_[0].network, &settings_->acting);
      play_.emplace(set_up, [this](cudaStream_t stream) { player_->Play(stream); });
    }
    for (int i = 0; i < kMostTurns; ++i) {
      flights_.emplace_back(settings_bytes_, model_.observation_moments().features(),
                            BatchReport::kLastEpisodes + (player_ ? spec_.envs : 0),
                            engine.spec().wait);
    }
  }

  std::unique_ptr<BatchFeeder> MakeFeeder(int first, int count) override {
    return engine_.SetUp(
        [&] { return MakeFusedFeeder(engine_.spec(), spec_, stages_, first, count); });
  }

  void Submit(const BatchTurn& turn) override {
    const gpu::DeviceScope device(engine_.spec().gpu);
    cudaStream_t stream = stream_.handle();
    const size_t stage = submitted_ % stages_.size();
    const BatchMemory& played = stages_[stage].memory;
    Flight& flight = flights_[submitted_++ % kMostTurns];
    const bool trains = turn.steps == int64_t{spec_.envs} * spec_.steps;
    Describe(turn, flight);
    planned_updates_ += flight.planned_updates = trains ? updates_ : 0;
    gpu::StartCopy(settings_, flight.settings.data(), settings_bytes_, stream);
    if (play_) play_->Launch(stream);
    if (trained_) played.CopyTo(*trained_, stream);
    flight.played.Record(stream);
    learner_->Learn(trains, stream);
    if (trained_) {
      // For the turn after the next.
      gpu::StartCopy(acting_weights_[stage], online_, model_.weights(Weights::kOnline).size_bytes(),
                     stream);
      if (!first_normalizer_.empty()) {
        gpu::StartCopy(played.normalizer(), latest_normalizer_,
                       sizeof(float) * first_normalizer_.size(), stream);
      }
    }
    if (player_ && (model_.architecture().input().state > 0 || player_->needs_carry()))
      played.CarryOver(played, 0, spec_.envs, stream);
    flight.done.Record(stream);
  }

  Pending& played() override { return oldest().played; }
  bool Ready() override { return oldest().done.Ready(); }
  void Wait() override { oldest().done.Wait(); }

  BatchReport Take() override {
    const Flight& flight = flights_[taken_++ % kMostTurns];
    const TurnFigures& figures = *flight.figures.data<TurnFigures>();
    const auto sum = [&](StepSums::Place place) { return figures.steps.values[place]; };
    planned_updates_ -= flight.planned_updates;
    model_.SetUpdates(model_.updates() + figures.updates);
    model_.MarkChanged(Weights::kOnline);

    const std::span<Episode> listed(flight.episodes.data<Episode>(), figures.listed);
    std::vector<Episode> last(std::min<size_t>(listed.size(), BatchReport::kLastEpisodes));
    std::ranges::partial_sort_copy(listed, last, std::greater(), &Episode::step, &Episode::step);
    const auto least = static_cast<float>(-sum(StepSums::kMostLoss));
    const auto most = static_cast<float>(sum(StepSums::kMostReward));
    return {
        .updates = figures.updates,
        .sums = figures.sums,
        .explained_variance = figures.explained_variance,
        .failure = figures.failed ? std::optional(figures.failure) : std::nullopt,
        .largest_observation = figures.largest_observation,
        .largest_reward = -least > most ? least : most,
        .reward_scale = figures.reward_scale,
        .observations =
            MomentsOf({flight.observations.data<FeatureMoments>(), first_normalizer_.size() / 2}),
        .returns =
            MomentsOf({&figures.returns, static_cast<size_t>(model_.return_moments().features())}),
        .episodes = static_cast<int64_t>(sum(StepSums::kEpisodes)),
        .return_sum = sum(StepSums::kScores),
        .last_episodes = {last.rbegin(), last.rend()},
        .least_reward = least,
        .most_reward = most,
        .terminated = sum(StepSums::kTerminated) > 0};
  }
  int64_t taken() const override { return taken_; }

 private:
  Flight& oldest() { return flights_[taken_ % kMostTurns]; }

  void AddStage(const float* weights) {
    Stage& stage = stages_.emplace_back(BatchMemory(arena_, spec_, model_, first_normalizer_));
    stage.network = stage.memory.Normalizing({.architecture = &model_.architecture(),
                                              .weights = weights,
                                              .precision = engine_.spec().precision,
                                              .set_up = arena_.stream()});
  }

  void Describe(const BatchTurn& turn, const Flight& flight) const {
    auto* const settings = flight.settings.data<TurnSettings>();
    *settings = {{turn.first, turn.recipe.epsilon},
                 turn.steps,
                 turn.recipe.returns,
                 turn.recipe.target_kl,
                 flight.figures.data<TurnFigures>(),
                 flight.observations.data<FeatureMoments>(),
                 flight.episodes.data<Episode>()};
    std::visit([&](const auto& loss) { std::memcpy(settings->loss, &loss, sizeof(loss)); },
               turn.recipe.objective);
    auto* const steps = reinterpret_cast<OptimizerStep*>(settings + 1);
    for (int i = 0; i < updates_; ++i)
      steps[i] = PlanStep(engine_.spec().optimizer, model_.updates() + planned_updates_ + i + 1,
                          turn.learning_rate);
  }

  const CudaEngine& engine_;
  const SharedModel& model_;
  DeviceBatchSpec spec_;
  int updates_;  // In a turn, at most.
  size_t settings_bytes_;
  gpu::DeviceArena arena_;
  TurnSettings* settings_;
  std::vector<float> first_normalizer_;
  float* online_;
  std::deque<Stage> stages_;
  // With overlap there are two stages, and these three are copies.
  std::array<float*, 2> acting_weights_{};
  std::optional<BatchMemory> trained_;
  float* latest_normalizer_ = nullptr;
  std::optional<BatchLearner> learner_;
  std::optional<DevicePlayer> player_;
  std::optional<gpu::Graph> play_;
  gpu::CudaStream stream_;
  std::deque<Flight> flights_;
  int64_t submitted_ = 0;  // Turns.
  std::atomic<int64_t> taken_ = 0;
  int64_t planned_updates_ = 0;  // Of those in flight.
};

}  // namespace

std::shared_ptr<DeviceBatch> MakeFusedBatch(const CudaEngine& engine, const DeviceBatchSpec& spec,
                                            cudaStream_t set_up) {
  return std::make_shared<FusedBatch>(engine, spec, set_up);
}

}  // namespace hogpen::fused
