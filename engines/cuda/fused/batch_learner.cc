#include "engines/cuda/fused/batch_learner.h"

#include <algorithm>
#include <cstddef>
#include <variant>
#include <vector>

#include "engines/cuda/fused/dense_network.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

std::vector<FeatureMoments> FeaturesOf(const Moments& moments) {
  std::vector<FeatureMoments> features(moments.features());
  for (size_t i = 0; i < features.size(); ++i)
    features[i] = {moments.count, moments.means[i], moments.squares[i],
                   moments.peak,  moments.rough,    moments.distances[i]};
  return features;
}

template <typename Loss>
int ThresholdPlace(const Loss& /*loss*/) {
  if constexpr (requires { &Loss::threshold; }) return offsetof(Loss, threshold);
  return -1;
}

// Clipping around the policy that acted would undo the last batch's updates, which came after it.
bool CorrectsLag(const DeviceBatchSpec& spec) {
  return spec.overlap && std::holds_alternative<ClippedSurrogateLoss>(spec.objective);
}

}  // namespace

BatchLearner::BatchLearner(const CudaEngine& engine, const DeviceBatchSpec& spec,
                           const BatchMemory& memory, TurnSettings* settings, float* normalizer,
                           cudaStream_t set_up)
    : epochs_(spec.epochs), arena_(set_up) {
  const SharedModel& model = engine.model();
  const std::vector<FeatureMoments> returns = FeaturesOf(model.return_moments().Sum());
  turn_ = {memory.view(), settings,
           arena_.Copy(std::vector{TurnProgress{returns.empty() ? FeatureMoments() : returns[0]}})};
  assess_.emplace(
      set_up, [job = PlanAssessment(spec, model)](cudaStream_t stream) { Assess(job, stream); });

  const int64_t sequences = int64_t{spec.envs} * spec.steps / spec.sequence;
  std::vector<int32_t> counts(spec.minibatches);
  for (int i = 0; i < spec.minibatches; ++i)
    counts[i] = static_cast<int32_t>(gpu::Blocks(sequences - i, spec.minibatches) * spec.sequence);
  auto* const results = arena_.Zeros<TrainingResult>(spec.minibatches);
  const Epoch epoch{turn_,
                    spec.sequence,
                    spec.minibatches,
                    counts[0],
                    StreamsOf(arena_, spec, Purpose::kMinibatch),
                    arena_.Zeros<int32_t>(sequences),
                    arena_.Zeros<int32_t>(int64_t{spec.minibatches} * counts[0]),
                    reinterpret_cast<const OptimizerStep*>(settings + 1),
                    arena_.Zeros<OptimizerStep>(spec.minibatches),
                    results};
  NetworkSpec network =
      memory.Normalizing({.architecture = &model.architecture(),
                          .weights = engine.OnDevice(model.weights(Weights::kOnline)),
                          .precision = engine.spec().training_precision,
                          .rows = counts[0],
                          .set_up = set_up});
  if (CorrectsLag(spec)) PlanReassessment(spec, network);
  network.objective = &spec.objective;
  network.sequence = spec.sequence;
  step_.emplace(network);
  epoch_.emplace(set_up, [&, epoch, results, counts = arena_.Copy(counts)](cudaStream_t stream) {
    BeginEpoch(epoch, stream);
    for (int64_t i = 0; i < spec.minibatches; ++i) {
      const int32_t* const rows = epoch.rows + (i * epoch.capacity);
      GradientStep use = StepOn(engine, epoch.steps + i);
      use.max_norm = spec.max_norm;
      step_->Start(memory.Rows(rows, epoch.capacity),
                   {memory.Labels(spec.objective), rows, counts + i, turn_.settings->loss}, use,
                   results + i, stream);
    }
    EndEpoch(epoch, stream);
  });

  const InputRun first = model.architecture().input().Runs().front();
  const Conclusion conclusion{turn_,
                              first.type == InputType::kFloat32 ? static_cast<int>(first.size) : 0};
  conclude_.emplace(set_up,
                    [conclusion, tally = PlanTally(spec, model, normalizer)](cudaStream_t stream) {
                      if (tally) TallyObservations(*tally, stream);
                      Conclude(conclusion, stream);
                    });
}

void BatchLearner::PlanReassessment(const DeviceBatchSpec& spec, NetworkSpec network) {
  const BatchView& batch = turn_.batch;
  const int columns = network.architecture->outputs();
  network.outputs = arena_.Zeros<float>(int64_t{network.rows} * columns);
  current_ = MakeNetwork(network);
  reassess_.emplace(network.set_up, [=, this, policy = spec.policy](cudaStream_t stream) {
    current_->Refresh(stream);
    // With the states after the last step.
    const int64_t end = batch.Index(batch.steps + 1, 0);
    for (int64_t first = 0; first < end; first += network.rows) {
      const RowList rows{.count = static_cast<int>(std::min<int64_t>(network.rows, end - first)),
                         .row_bytes = batch.row_bytes,
                         .part_count = 1,
                         .parts = {{{batch.rows + (first * batch.row_bytes)}}}};
      current_->Predict({&rows, 1}, stream);
      Reassess({batch, policy, first, rows.count, network.outputs, columns}, stream);
    }
  });
}

Assessment BatchLearner::PlanAssessment(const DeviceBatchSpec& spec, const SharedModel& model) {
  Assessment job{turn_};
  job.gamma = spec.gamma;
  job.normalize_rewards = model.return_moments().features() > 0;
  job.normalize_advantages = spec.normalize_advantages;
  job.weighted = CorrectsLag(spec);
  job.threshold_at =
      std::visit([](const auto& loss) { return ThresholdPlace(loss); }, spec.objective);
  job.running = arena_.Zeros<RunningEpisode>(spec.envs);
  job.step_sums = arena_.Zeros<StepSums>(job.warps());
  job.advantage_sums = arena_.Zeros<AdvantageSums>(job.warps());
  if (spec.environment == nullptr) return job;
  job.ended = arena_.Zeros<Episode>(int64_t{spec.envs} * spec.steps);
  job.ends = arena_.Zeros<int>(spec.steps);
  return job;
}

std::optional<ObservationTally> BatchLearner::PlanTally(const DeviceBatchSpec& spec,
                                                        const SharedModel& model,
                                                        float* normalizer) {
  const int64_t features = model.observation_moments().features();
  if (features == 0) return std::nullopt;
  const int64_t parts =
      std::clamp<int64_t>(4 * gpu::CurrentLimits().processors / gpu::Blocks(features, kWarp), 1,
                          gpu::Blocks(int64_t{spec.envs} * spec.steps, kThreads));
  return ObservationTally{turn_,
                          static_cast<int>(features),
                          arena_.Copy(spec.counted),
                          model.observation_moments().Sum().clips,
                          static_cast<int>(parts),
                          arena_.Zeros<FeatureMoments>(parts * features),
                          arena_.Copy(FeaturesOf(model.observation_moments().Sum())),
                          normalizer,
                          normalizer + features};
}

void BatchLearner::Learn(bool trains, cudaStream_t stream) const {
  if (reassess_) reassess_->Launch(stream);
  assess_->Launch(stream);
  for (int epoch = 0; trains && epoch < epochs_; ++epoch) epoch_->Launch(stream);
  conclude_->Launch(stream);
}

}  // namespace hogpen::fused
