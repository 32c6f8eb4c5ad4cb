#include "actors/tasks/infer.h"

#include <algorithm>
#include <vector>

#include "algorithms/policy.h"
#include "common/clock.h"
#include "engines/cpu/formula_runner.h"

namespace hogpen {
namespace {

// The mean length of the episodes that stacked frames are cut into.
constexpr int kEpisodeFrames = 200;

void FillWithPixels(std::span<std::byte> bytes, InputType type, Random& random) {
  if (type == InputType::kUint8) return random.FillBytes(bytes);
  for (float& value : std::span(reinterpret_cast<float*>(bytes.data()), bytes.size() / 4)) {
    value = random.Below(256);
  }
}

class InferActor : public Actor {
 public:
  InferActor(const ActorContext& context, const InferSettings& settings,
             const InputBufferSpec& pool)
      : context_(context),
        settings_(settings),
        random_(context.Key(Purpose::kAction)),
        pool_(context.engine.MakeInputBuffer(pool)),
        predictor_(context.engine.MakePredictor({.max_rows = settings_.batch})),
        actions_(settings_.batch),
        sample_(Formula({{{"choices", ColumnType::kInt32},
                          Categorical(Term::Outputs(0, settings_.actions), 1)
                              .Sample(Term::Read(kUniformBuffer, {}))}}),
                settings_.batch) {
    sample_.Bind("choices", actions_.data());
    Random pixels(context.Key(Purpose::kInput));
    FillWithPixels(pool_->bytes(0, pool.rows), settings_.frames, pixels);
    for (int64_t row = 0; pool.stacks > 0 && row < pool.rows; ++row) {
      pool_->SetEpisodeStart(row, row < pool.stacks || pixels.Below(kEpisodeFrames) == 0);
    }
    if (settings_.resident) pool_->Upload();
  }

  Routine Run() override {
    const Track track = context_.track();
    int64_t first = 0;
    while (const int frames = context_.Claim(settings_.batch)) {
      const double began = track.Switch(Activity::kInference);
      predictor_->Submit(Rows{pool_.get(), first, frames});
      first = (first + settings_.batch) % pool_->spec().rows;
      co_yield *predictor_;
      track.Switch(Activity::kEnvironment);
      // Each row holds the policy's logits, then the baseline.
      sample_.Bind(kOutputBuffer, predictor_->outputs().data(), settings_.actions + 1);
      for (int i = 0; i < frames; ++i) sample_.DrawNoise(i, random_);
      sample_.Run(frames);
      context_.record().latencies.Add(Now() - began);
      context_.record().steps.Add(frames);
    }
  }

 private:
  ActorContext context_;
  const InferSettings& settings_;
  Random random_;
  std::unique_ptr<InputBuffer> pool_;
  std::unique_ptr<Predictor> predictor_;
  std::vector<int32_t> actions_;
  cpu::FormulaRunner sample_;
};

class InferTask : public Task {
 public:
  explicit InferTask(InferSettings settings) : settings_(std::move(settings)) {}

  InputSpec Input() const override { return {settings_.input, settings_.frames, 1.0F / 255}; }
  std::vector<Head> Heads() const override {
    return {{"policy", settings_.actions}, {"baseline", 1}};
  }
  ActorDemand Demand(const ActorPlan& actors, const LoopPlan* /*loop*/) const override {
    const InputBufferSpec pool = Pool(actors);
    return {pool.rows * pool.RowBytes(Input()), settings_.batch, 0};
  }
  std::unique_ptr<Actor> MakeActor(const ActorContext& context) const override {
    return std::make_unique<InferActor>(context, settings_, Pool(context.plan));
  }

 private:
  // One group's share of the frames: whole batches, and two at least.
  InputBufferSpec Pool(const ActorPlan& actors) const {
    InputBufferSpec pool{.residence = settings_.resident ? Residence::kResident : Residence::kHost,
                         .stacks = settings_.newest_frame ? settings_.batch : 0,
                         .prefetch = {settings_.prefetch, settings_.batch}};
    const int64_t bytes = (int64_t{settings_.pool_mb.value()} << 20) / actors.count / actors.groups;
    const int64_t batches = (bytes / pool.RowBytes(Input()) / settings_.batch) + 1;
    pool.rows = std::max<int64_t>(batches, 2) * settings_.batch;
    return pool;
  }

  InferSettings settings_;
};

}  // namespace

std::unique_ptr<Task> MakeInferTask(const Config& config) {
  return std::make_unique<InferTask>(config.infer);
}

}  // namespace hogpen
