#include "engines/cuda/fused/batch_learner.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "engines/cuda/fused/network.h"
#include "engines/replay/draw_memory.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

std::vector<FeatureMoments> FeaturesOf(const Moments& moments) {
  std::vector<FeatureMoments> features(moments.features());
  for (size_t i = 0; i < features.size(); ++i) {
    features[i] = {moments.count, moments.means[i], moments.squares[i],
                   moments.peak,  moments.rough,    moments.distances[i]};
  }
  return features;
}

}  // namespace

BatchLearner::BatchLearner(const CudaEngine& engine, const DeviceBatchSpec& spec,
                           const Parts& parts, cudaStream_t set_up)
    : spec_(spec),
      plan_(spec.plan),
      model_(engine.model()),
      arena_(set_up),
      formulas_(parts.formulas) {
  const std::vector<FeatureMoments> returns = FeaturesOf(model_.return_moments().Sum());
  const IterationProgress progress{returns.empty() ? FeatureMoments() : returns[0],
                                   model_.rate_factor()};
  iteration_ = {parts.memory.view(), spec.share, parts.settings,
                arena_.Copy(std::vector{progress})};
  results_ = arena_.Zeros<TrainingResult>(plan_.minibatches);
  loss_.coefficients = &parts.settings->acting.coefficients;
  plan_.replay ? PlanReplay(parts) : PlanRollout(parts.memory);

  NetworkSpec network{.architecture = &model_.architecture().training(),
                      .weights = engine.OnDevice(model_.weights(Weights::kOnline)),
                      .precision = engine.spec().training_precision,
                      .rows = rows_.count,
                      .set_up = set_up};
  if (!plan_.replay) network = parts.memory.Normalizing(network);
  if (spec.overlap && spec.program->reassess) {
    NetworkSpec current = network;
    const int columns = network.architecture->outputs();
    current.outputs = arena_.Zeros<float>(int64_t{network.rows} * columns);
    current_ = std::make_unique<Network>(current);
    reassessment_ = {.table = iteration_.batch.table,
                     .outputs = current.outputs,
                     .columns = columns,
                     .scratch = arena_.Zeros<float>(network.rows * formulas_->scratch)};
  }
  network.loss = &spec.program->loss;
  // Clipping needs the whole gradient.
  if (plan_.max_norm == 0) network.groups = model_.architecture().groups();
  network.sequence = plan_.sequence;
  network.rivals = engine.spec().sharing.rivals;
  step_.emplace(engine, network);
  PlanPreparation();
  PlanTally(parts.normalizer);
  stages_.emplace_back(set_up, [this](cudaStream_t stream) { Prepare(nullptr, stream); });
  stages_.emplace_back(set_up, [this](cudaStream_t stream) { TrainEpochs(1, nullptr, stream); });
  stages_.emplace_back(set_up, [this](cudaStream_t stream) { Conclude(nullptr, stream); });
  // The GPU idles for a few microseconds between two graphs.
  constexpr int kMostInGraph = 8;
  constexpr int kFew = 4;
  const int usual = plan_.replay ? spec.most_updates - 1 : plan_.epochs;
  several_count_ = usual <= kMostInGraph ? usual : kFew;
  if (several_count_ < 2 || plan_.minibatches > kFew) return;
  several_.emplace(set_up,
                   [this](cudaStream_t stream) { TrainEpochs(several_count_, nullptr, stream); });
  whole_.emplace(set_up, [this](cudaStream_t stream) {
    Prepare(nullptr, stream);
    TrainEpochs(several_count_, nullptr, stream);
    Conclude(nullptr, stream);
  });
}

void BatchLearner::PlanEpoch(Epoch& epoch, int capacity) {
  epoch = {iteration_,
           plan_.minibatches,
           capacity,
           nullptr,
           plan_.kl,
           reinterpret_cast<const WeightUpdate*>(iteration_.settings + 1),
           arena_.Zeros<WeightUpdate>(plan_.minibatches),
           arena_.Zeros<float>(plan_.minibatches),
           results_};
}

void BatchLearner::PlanRollout(const BatchMemory& memory) {
  const int each = plan_.steps / plan_.sequence;
  const int minibatches = plan_.minibatches;
  const int64_t sequences = int64_t{spec_.envs} * each;
  const auto skew = static_cast<int>(int64_t{spec_.share.first} * each % minibatches);
  const auto capacity =
      static_cast<int>(gpu::Blocks(skew + sequences, minibatches) * plan_.sequence);
  PlanEpoch(shuffled_, capacity);
  shuffled_.rows =
      arena_.Copy(std::vector(static_cast<size_t>(minibatches) * capacity, Uncounted(0)));
  shuffled_.shuffle = {plan_.sequence, each, minibatches, skew};
  shuffled_.streams = StreamsOf(arena_, spec_, Purpose::kMinibatch);
  shuffled_.order = arena_.Zeros<int32_t>(sequences);
  std::vector<float> counts(minibatches);
  for (int i = 0; i < minibatches; ++i) {
    counts[i] = static_cast<float>(gpu::Blocks((int64_t{spec_.share.all} * each) - i, minibatches) *
                                   plan_.sequence);
  }
  shuffled_.counts = arena_.Copy(counts);
  rows_ = memory.Rows(shuffled_.rows, capacity);
  loss_.labels = memory.table().View(spec_.program->loss.columns());
  loss_.labels_listed = true;
}

void BatchLearner::PlanReplay(const Parts& parts) {
  const Program& program = *spec_.program;
  const int capacity = plan_.TrainedRows(0);
  const int64_t row_bytes = program.model.training().input().row_bytes();
  const Columns columns = ReplayColumnsOf(program);
  const Table labels(
      columns, capacity,
      arena_.Zeros<std::byte>(static_cast<int64_t>(Table::Bytes(columns, capacity))));
  const DrawMemory host(program, plan_, *spec_.replay, spec_.key);
  auto* const memory = arena_.Zeros<std::byte>(std::ssize(host.bytes()));
  gpu::CopyAndWait(memory, host.bytes().data(), host.bytes().size(), arena_.stream());

  PlanEpoch(drawn_, capacity);
  DrawView& draws = drawn_.draws =
      host.View(memory, arena_.Zeros<std::byte>(capacity * row_bytes), labels);
  draws.replay = *parts.replay;
  draws.normalizer = parts.normalizer;
  draws.features = static_cast<int>(model_.observation_moments().features());
  draws.clips = model_.observation_moments().Sum().clips;
  drawn_.rows = draws.listed;
  if (draws.priority > 0) drawn_.priorities = loss_.priorities = arena_.Zeros<float>(capacity);
  rows_ = {.count = capacity,
           .row_bytes = row_bytes,
           .buffer = arena_.Copy(std::vector<const std::byte*>{draws.rows}),
           .indices = draws.listed};
  loss_.labels = labels.View(program.loss.columns());
}

void BatchLearner::PlanPreparation() {
  Preparation& job = preparation_ = {iteration_};
  const int64_t parts = int64_t{spec_.share.ranks} * job.warps();
  job.gamma = plan_.gamma;
  job.reward_sample = plan_.reward_sample;
  job.replays = plan_.replay.has_value();
  job.normalizes_rewards = model_.return_moments().features() > 0;
  job.standardizes_advantages = plan_.standardizes_advantages;
  job.corrected = current_ != nullptr;
  job.running = arena_.Zeros<RunningEpisode>(spec_.envs);
  job.step_sums = arena_.Zeros<StepSums>(parts);
  job.advantage_sums = arena_.Zeros<AdvantageSums>(parts);
  if (spec_.environment == nullptr) return;
  job.ended = arena_.Zeros<Episode>(int64_t{spec_.envs} * plan_.steps);
  job.ends = arena_.Zeros<int>(plan_.steps);
}

void BatchLearner::PlanTally(float* normalizer) {
  const Moments seen = model_.observation_moments().Sum();
  const int64_t features = model_.observation_moments().features();
  if (features == 0) return;
  const int64_t parts =
      std::clamp<int64_t>(4 * gpu::CurrentLimits().processors / gpu::Blocks(features, kWarp), 1,
                          gpu::Blocks(int64_t{spec_.envs} * plan_.steps, kThreads));
  tally_ = {iteration_,
            static_cast<int>(features),
            arena_.Copy(spec_.counted),
            seen.clips,
            static_cast<int>(parts),
            arena_.Zeros<FeatureMoments>(parts * features),
            arena_.Zeros<FeatureMoments>(spec_.share.ranks * features),
            arena_.Copy(FeaturesOf(seen)),
            normalizer,
            normalizer + features};
}

void BatchLearner::Learn(int updates, Collectives* ranks, cudaStream_t stream) const {
  int epochs = updates / plan_.minibatches;
  if (ranks == nullptr && whole_ && epochs == several_count_) return whole_->Launch(stream);
  ranks != nullptr ? Prepare(ranks, stream) : stages_[0].Launch(stream);
  for (; ranks == nullptr && several_ && epochs >= several_count_; epochs -= several_count_)
    several_->Launch(stream);
  for (; epochs > 0; --epochs)
    ranks != nullptr ? TrainEpochs(1, ranks, stream) : stages_[1].Launch(stream);
  ranks != nullptr ? Conclude(ranks, stream) : stages_[2].Launch(stream);
}

void BatchLearner::Prepare(Collectives* ranks, cudaStream_t stream) const {
  const Preparation& job = preparation_;
  step_->Begin(stream);
  if (current_) Reassess(stream);
  const auto take_returns = [&](cudaStream_t own) {
    TallySteps(job, own);
    if (ranks != nullptr) ranks->Gather(job.step_sums, job.warps() * sizeof(StepSums), own);
    TakeReturns(job, own);
  };
  if (plan_.replay) {
    const auto branch = [&](size_t index, cudaStream_t own) {
      if (index > 0) return CatchUp(drawn_, own);
      take_returns(own);
      Tally(ranks, own);
    };
    return branches_.Run(2, branch, stream);
  }
  take_returns(stream);
  if (ranks != nullptr)
    ranks->Gather(job.advantage_sums, job.warps() * sizeof(AdvantageSums), stream);
  StandardizeAdvantages(job, stream);
}

void BatchLearner::BeginEpoch(bool drawn, Collectives* ranks, cudaStream_t stream) const {
  if (!drawn) plan_.replay ? Draw(drawn_, /*ahead=*/false, stream) : Shuffle(shuffled_, stream);
  if (!drawn && !(plan_.replay ? plan_.sequence > 1 : plan_.sits_out)) return;
  CountRows(epoch(), stream);
  if (ranks != nullptr) ranks->Sum(epoch().counts, epoch().minibatches, stream);
}

// Without priorities a draw does not depend on the update before, so it runs beside that.
void BatchLearner::TrainEpochs(int count, Collectives* ranks, cudaStream_t stream) const {
  const bool draws_ahead = plan_.replay && loss_.priorities == nullptr;
  for (int number = 0; number < count; ++number) {
    Beside beside{&branches_,
                  [&](cudaStream_t own) { BeginEpoch(draws_ahead && number > 0, ranks, own); }};
    if (draws_ahead && number + 1 < count)
      beside.after = [&](cudaStream_t own) { Draw(drawn_, /*ahead=*/true, own); };
    RowList rows = rows_;
    LossInputs loss = loss_;
    for (int i = 0; i < plan_.minibatches; ++i, rows.indices += rows.count) {
      loss.count = epoch().counts + i;
      step_->Start(rows, loss,
                   {.max_norm = plan_.max_norm, .update = epoch().updates + i, .alone = true},
                   results_ + i, stream, ranks, std::exchange(beside, {}));
    }
    EndEpoch(epoch(), stream);
    if (loss.priorities != nullptr) Prioritize(drawn_, stream);
  }
}

// A rollout is trained on with the normaliser that it was played with, so that moves only now.
void BatchLearner::Conclude(Collectives* ranks, cudaStream_t stream) const {
  if (!plan_.replay) Tally(ranks, stream);
  const InputRun first = model_.architecture().input().Runs().front();
  fused::Conclude(
      {iteration_, first.type == InputType::kFloat32 ? static_cast<int>(first.size) : 0}, stream);
}

void BatchLearner::Reassess(cudaStream_t stream) const {
  const RolloutView& batch = iteration_.batch;
  const int64_t end = RolloutColumns::TableRows(batch.envs, batch.steps);
  current_->Refresh(stream);
  for (Reassessment job = reassessment_; job.first < end; job.first += job.count) {
    job.count = static_cast<int>(std::min<int64_t>(rows_.count, end - job.first));
    const RowList rows =
        RowList::Run(batch.rows + (job.first * batch.row_bytes), job.count, batch.row_bytes);
    current_->Predict({&rows, 1}, stream);
    formulas_->Reassess(job, stream);
  }
}

void BatchLearner::Tally(Collectives* ranks, cudaStream_t stream) const {
  if (!tally_) return;
  TallyObservations(*tally_, stream);
  if (ranks == nullptr) return;
  ranks->Gather(tally_->of_ranks, tally_->features * sizeof(FeatureMoments), stream);
  MergeObservations(*tally_, stream);
}

}  // namespace hogpen::fused
