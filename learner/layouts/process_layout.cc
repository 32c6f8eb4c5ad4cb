#include "learner/layouts/process_layout.h"

#include <cstdlib>

#include "actors/actor_loop.h"
#include "learner/layouts/nursery.h"

namespace hogpen {
namespace {

class ProcessLayout : public Layout {
 public:
  explicit ProcessLayout(const RunContext& run)
      : actors_(run.actors()), nursery_(run.scoreboard, [this, &run](int actor, int restart) {
          // Where a GPU is visible, even a backward pass on the CPU starts its driver.
          if (!run.plan.on_gpu) setenv("CUDA_VISIBLE_DEVICES", "", 1);
          const std::unique_ptr<gpu::Scope> recording =
              run.gpu_trace != nullptr ? run.gpu_trace->Record(actor) : nullptr;
          EngineSpec spec = run.engine_spec;
          spec.attach = learners_model_[0];
          const std::unique_ptr<Engine> engine = run.make_engine(spec);
          RunActor(run.task, run.ContextOf(actor, *engine, restart));
        }) {}

  void Launch(Engine& engine) override {
    learners_model_[0] = engine.Share();
    for (int actor = 0; actor < actors_; ++actor) nursery_.Spawn(actor);
  }

  std::optional<std::string> Ended(int actor) override { return nursery_.Ended(actor); }

  bool CanRespawn() const override { return true; }
  void Respawn(int actor) override { nursery_.Respawn(actor); }

  bool Close(double seconds) override {
    nursery_.Close(seconds);
    return true;
  }

 private:
  int actors_;
  SharedArray<DeviceModelHandle> learners_model_{1};
  Nursery nursery_;
};

}  // namespace

std::unique_ptr<Layout> MakeProcessLayout(const RunContext& run) {
  return std::make_unique<ProcessLayout>(run);
}

}  // namespace hogpen
