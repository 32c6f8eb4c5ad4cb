#include "engines/cuda/fused/fused_batch.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "common/clock.h"
#include "engines/cuda/fused/batch_learner.h"
#include "engines/cuda/fused/device_player.h"
#include "engines/cuda/fused/device_replay.h"
#include "engines/cuda/fused/fused_feeder.h"
#include "engines/cuda/kernels/arrival.h"
#include "engines/cuda/kernels/gang_copy.h"
#include "gpu/cuda_completion.h"
#include "gpu/cuda_error.h"
#include "gpu/cuda_memory.h"
#include "gpu/cuda_stream.h"
#include "gpu/gang_member.h"
#include "models/interface/input_normalizer.h"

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

size_t SettingsBytes(size_t updates) {
  return sizeof(IterationSettings) + (sizeof(WeightUpdate) * updates);
}

// The pinned memory of one iteration in flight.
struct Flight {
  Flight(int most_updates, int64_t features, int episode_count, GpuWait wait)
      : settings(SettingsBytes(most_updates)),
        figures(sizeof(IterationFigures)),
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
  // A `member` has been entered.
  FusedBatch(const CudaEngine& engine, DeviceBatchSpec given, cudaStream_t set_up,
             std::unique_ptr<gpu::GangMember> member)
      : member_(std::move(member)),
        engine_(engine),
        model_(engine.model()),
        spec_(std::move(given)),
        arena_(set_up),
        settings_(reinterpret_cast<IterationSettings*>(
            arena_.Zeros<std::byte>(static_cast<int64_t>(SettingsBytes(spec_.most_updates))))),
        first_normalizer_(NormalizerOf(model_.observation_moments().Sum(), spec_.counted)),
        online_(engine.OnDevice(model_.weights(Weights::kOnline))),
        stream_(engine.spec().gpu, /*background=*/true) {
    if (spec_.replay != nullptr) replay_.emplace(*spec_.replay, engine.spec().gpu, set_up);
    if (spec_.overlap) {
      for (int i = 0; i < 2; ++i) {
        auto* const weights = arena_.Zeros<float>(model_.architecture().flat_size());
        gpu::CopyAndWait(weights, online_, model_.weights(Weights::kOnline).size_bytes(), set_up);
        AddStage(weights);
      }
      trained_.emplace(arena_, spec_, model_, first_normalizer_);
      latest_normalizer_ = arena_.Copy(first_normalizer_);
    } else {
      AddStage(online_);
      latest_normalizer_ = stages_[0].memory.normalizer();
    }
    // Their kernels compile while the learner's do.
    if (spec_.environment != nullptr) {
      player_.emplace(spec_, stages_[0].memory, stages_[0].network, &settings_->acting,
                      engine.spec().wait);
    } else {
      formulas_.emplace(*spec_.program);
    }
    learner_.emplace(engine, spec_,
                     BatchLearner::Parts{trained_ ? *trained_ : stages_[0].memory, settings_,
                                         latest_normalizer_, replay_ ? &replay_->view() : nullptr,
                                         formulas_ ? &*formulas_ : nullptr},
                     set_up);
    if (player_) PlanPlay(set_up);
    for (int i = 0; i < kMostInFlight; ++i) {
      flights_.emplace_back(spec_.most_updates, model_.observation_moments().features(),
                            BatchReport::kLastEpisodes + (player_ ? spec_.envs : 0),
                            engine.spec().wait);
    }
  }

  ~FusedBatch() override {
    try {
      if (!spec_.mirror_seconds) return;
      StartMirror(std::launch::deferred);
      replay_->FinishMirror();
    } catch (const RunError&) {  // NOLINT(bugprone-empty-catch)
      // The GPU has failed, which the run reports. The host keeps the steps that it has.
    }
  }

  std::unique_ptr<Feeder> MakeFeeder(int first, int count) override {
    return engine_.SetUp([&] {
      return MakeFusedFeeder(
          {engine_, spec_, stages_, *formulas_, replay_ ? &replay_->view() : nullptr}, first,
          count);
    });
  }

  std::string Join(RankChannel& channel) override {
    const gpu::DeviceScope device(engine_.spec().gpu);
    ranks_ = JoinRanks(channel, spec_.share.rank, engine_.spec().gpu);
    return ranks_->name();
  }

  void Submit(const BatchIteration& iteration) override {
    const auto start = [&] { Start(iteration); };
    member_ != nullptr ? member_->Submit(start) : start();
  }

  Pending& played() override { return oldest().played; }
  bool Ready() override { return oldest().done.Ready(); }
  void Wait() override {
    // The driver would spin on a core that the actor's environments need meanwhile.
    const bool yields = replay_ && !player_ && engine_.spec().wait != GpuWait::kSleep;
    yields ? std::this_thread::yield() : oldest().done.Wait();
  }

  BatchReport Take() override {
    if (spec_.mirror_seconds) {
      if (Now() > mirrored_at_ + *spec_.mirror_seconds) StartMirror(std::launch::async);
      // No more are stored before the next call.
      replay_->MakeRoom(int64_t{kMostInFlight} * spec_.plan.steps);
    }
    const Flight& flight = oldest();
    const IterationFigures& figures = *flight.figures.data<IterationFigures>();
    const auto sum = [&](StepSums::Place place) { return figures.steps.values[place]; };
    planned_updates_ -= flight.planned_updates;
    model_.SetUpdates(model_.updates() + figures.updates);
    model_.MarkChanged(Weights::kOnline);
    if (spec_.plan.replay) model_.MarkChanged(Weights::kTarget);
    const std::span<Episode> listed(flight.episodes.data<Episode>(), figures.listed);
    std::vector<Episode> last(std::min<size_t>(listed.size(), BatchReport::kLastEpisodes));
    std::ranges::partial_sort_copy(listed, last, std::greater(), &Episode::step, &Episode::step);
    const auto least = static_cast<float>(-sum(StepSums::kMostLoss));
    const auto most = static_cast<float>(sum(StepSums::kMostReward));
    const int64_t draws =
        spec_.plan.replay ? int64_t{figures.updates} * spec_.plan.replay->sequences : 0;
    BatchReport report{
        .updates = figures.updates,
        .sums = figures.sums,
        .explained_variance = figures.explained_variance,
        .rate_factor = figures.rate_factor,
        .rate_factors = figures.rate_factors,
        .age = draws > 0 ? static_cast<int64_t>(figures.ages) / draws : 0,
        .failure = figures.failed ? std::optional(figures.failure) : std::nullopt,
        .largest_observation = figures.largest_observation,
        .largest_reward = sum(StepSums::kRows) == 0 ? 0 : (-least > most ? least : most),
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
    if (player_) player_->Report(taken_, report);
    ++taken_;
    return report;
  }

  void Abandon() override { ranks_->Abandon(); }

  int64_t taken() const override { return taken_; }

 private:
  Flight& oldest() { return flights_[taken_ % kMostInFlight]; }

  void Start(const BatchIteration& iteration) {
    const gpu::DeviceScope device(engine_.spec().gpu);
    cudaStream_t stream = stream_.handle();
    const Stage& stage = stages_[submitted_ % stages_.size()];
    Flight& flight = flights_[submitted_++ % kMostInFlight];
    Describe(iteration, flight);
    const auto updates = static_cast<int>(iteration.updates.size());
    planned_updates_ += flight.planned_updates = updates;
    gpu::StartCopy(settings_, flight.settings.data(), SettingsBytes(updates), stream);
    if (play_) {
      play_->Launch(stream);
      player_->FinishPlaying(stream);
    }
    if (trained_) stage.memory.CopyTo(*trained_, stream);
    if (play_) flight.played.Record(stream);
    if (player_) player_->StartReport(submitted_ - 1, stream);
    learner_->Learn(updates, updates > 0 ? ranks_.get() : nullptr, stream);
    if (trained_) {
      // For the iteration after the next.
      gpu::StartCopy(const_cast<float*>(stage.network.weights), online_,
                     model_.weights(Weights::kOnline).size_bytes(), stream);
      if (!first_normalizer_.empty()) {
        gpu::StartCopy(stage.memory.normalizer(), latest_normalizer_,
                       sizeof(float) * first_normalizer_.size(), stream);
      }
    }
    if (player_ && player_->needs_carry()) stage.memory.CarryOver(stream);
    flight.done.Record(stream);
  }

  void AddStage(const float* weights) {
    Stage& stage = stages_.emplace_back(BatchMemory(arena_, spec_, model_, first_normalizer_));
    stage.network = stage.memory.Normalizing({.architecture = &model_.architecture(),
                                              .weights = weights,
                                              .precision = engine_.spec().precision,
                                              .set_up = arena_.stream()});
  }

  void PlanPlay(cudaStream_t set_up) {
    player_->Prepare();
    StreamKey key = spec_.key;
    key.purpose = Purpose::kEnvironment;
    key.index /= spec_.environment->agents;
    player_->Start(key, set_up);
    Storing storing{
        .batch = stages_[0].memory.view(), .count = spec_.envs, .masks = player_->masks()};
    if (replay_) {
      storing.replay = replay_->view();
      StoreSteps(storing, set_up);
      gpu::Check(cudaStreamSynchronize(set_up), "start the replay on the GPU");
    }
    storing.iteration = &settings_->acting;
    play_.emplace(set_up, [this, storing](cudaStream_t stream) {
      player_->Play(stream);
      if (replay_) StoreSteps(storing, stream);
    });
  }

  void Describe(const BatchIteration& iteration, const Flight& flight) const {
    int64_t number = model_.updates() + planned_updates_;
    auto* const settings = flight.settings.data<IterationSettings>();
    *settings = {{iteration.first, iteration.coefficients, static_cast<uint32_t>(number)},
                 iteration.steps,
                 number,
                 spec_.plan.returns,
                 flight.figures.data<IterationFigures>(),
                 flight.observations.data<FeatureMoments>(),
                 flight.episodes.data<Episode>()};
    auto* update = reinterpret_cast<WeightUpdate*>(settings + 1);
    for (const UpdateRates& rates : iteration.updates)
      *update++ = PlanUpdate(model_.architecture(), engine_.spec().optimizer, ++number, rates);
  }

  void StartMirror(std::launch policy) {
    const gpu::DeviceScope device(engine_.spec().gpu);
    if (member_ != nullptr) member_->Drain();
    replay_->StartMirror(stream_.handle(), policy);
    mirrored_at_ = Now();
  }

  std::unique_ptr<gpu::GangMember> member_;  // Null if the run has the stream to itself.
  const CudaEngine& engine_;
  const SharedModel& model_;
  DeviceBatchSpec spec_;
  gpu::DeviceArena arena_;
  IterationSettings* settings_;
  std::vector<float> first_normalizer_;
  float* online_;
  std::optional<DeviceReplay> replay_;
  double mirrored_at_ = Now();
  // With overlap there are two stages with weights of their own, and the next two are copies.
  std::deque<Stage> stages_;
  std::optional<BatchMemory> trained_;
  float* latest_normalizer_ = nullptr;
  std::optional<ActingKernels> formulas_;  // For feeders.
  std::optional<DevicePlayer> player_;
  std::optional<gpu::Graph> play_;
  std::optional<BatchLearner> learner_;
  gpu::CudaStream stream_;
  std::deque<Flight> flights_;
  std::unique_ptr<Collectives> ranks_;
  int64_t submitted_ = 0;  // Iterations.
  std::atomic<int64_t> taken_ = 0;
  int64_t planned_updates_ = 0;  // Of those in flight.
};

}  // namespace

std::shared_ptr<DeviceBatch> MakeFusedBatch(const CudaEngine& engine, const DeviceBatchSpec& spec,
                                            cudaStream_t set_up) {
  const GpuSharing& sharing = engine.spec().sharing;
  if (!sharing.in_gang) return std::make_shared<FusedBatch>(engine, spec, set_up, nullptr);
  auto member = std::make_unique<gpu::GangMember>(engine.spec().gpu, sharing.runs, GangCopier());
  const std::unique_ptr<gpu::Scope> entered = member->Enter();
  return std::make_shared<FusedBatch>(engine, spec, set_up, std::move(member));
}

}  // namespace hogpen::fused
