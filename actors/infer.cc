#include "actors/infer.h"

#include <algorithm>
#include <vector>

#include "actors/action_choice.h"

namespace hogpen {
namespace {

class InferActor : public Actor {
 public:
  InferActor(const ActorContext& context, int64_t pool_rows)
      : context_(context),
        settings_(context.config.infer),
        random_(context.Key(Purpose::kAction)),
        pool_(context.engine.MakeInputBuffer(
            {.rows = pool_rows,
             .residence = settings_.resident ? Residence::kResident : Residence::kHost})),
        predictor_(context.engine.MakePredictor({.max_rows = settings_.batch})),
        actions_(settings_.batch),
        scratch_(settings_.actions) {
    Random pixels(context.Key(Purpose::kInput));
    if (settings_.frames == InputType::kUint8) {
      pixels.FillBytes(pool_->bytes(0, pool_rows));
    } else {
      for (float& value : pool_->floats(0, pool_rows)) value = pixels.Below(256);
    }
    if (settings_.resident) pool_->Upload();
  }

  Routine Run() override {
    int64_t first = 0;
    while (const int frames = context_.Claim(settings_.batch)) {
      predictor_->Submit(Rows{pool_.get(), first, frames});
      first = (first + settings_.batch) % pool_->spec().rows;
      co_yield *predictor_;
      // Each row holds the policy's logits, then the baseline.
      const std::span<const float> outputs = predictor_->outputs();
      for (int i = 0; i < frames; ++i) {
        actions_[i] = SampleAction(outputs.subspan(i * (settings_.actions + 1), settings_.actions),
                                   scratch_, random_);
      }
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
  std::vector<float> scratch_;
};

class InferTask : public Task {
 public:
  explicit InferTask(const Config& config)
      : settings_(config.infer), actors_(config.actors.count.value()) {}

  InputSpec Input() const override { return {settings_.input, settings_.frames, 1.0F / 255}; }
  std::vector<Head> Heads() const override {
    return {{"policy", settings_.actions}, {"baseline", 1}};
  }
  ActorDemand Demand() const override { return {PoolRows(), settings_.batch, 0}; }
  std::unique_ptr<Actor> MakeActor(const ActorContext& context) const override {
    return std::make_unique<InferActor>(context, PoolRows());
  }

 private:
  // An actor's share of the pool: whole batches, and two at least.
  int64_t PoolRows() const {
    const int64_t bytes = (int64_t{settings_.pool_mb.value()} << 20) / actors_;
    const int64_t batches = ((bytes / Input().row_bytes()) + settings_.batch) / settings_.batch;
    return std::max<int64_t>(batches, 2) * settings_.batch;
  }

  InferSettings settings_;
  int actors_;
};

}  // namespace

std::unique_ptr<Task> MakeInferTask(const Config& config) {
  return std::make_unique<InferTask>(config);
}

}  // namespace hogpen
