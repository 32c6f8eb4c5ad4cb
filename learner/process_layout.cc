#include "learner/process_layout.h"

#include <cstdlib>

#include "actors/actor_loop.h"
#include "learner/nursery.h"

namespace hogpen {
namespace {

class ProcessLayout : public Layout {
 public:
  explicit ProcessLayout(const Commons& commons)
      : actors_(commons.actors()),
        nursery_(commons.scoreboard, [this, &commons](int actor, int restart) {
          // Where a GPU is visible, even a backward pass on the CPU starts its driver.
          if (!commons.config.device->gpu) setenv("CUDA_VISIBLE_DEVICES", "", 1);
          const std::unique_ptr<gpu::Scope> recording =
              commons.gpu_trace != nullptr ? commons.gpu_trace->Record(actor) : nullptr;
          EngineSpec spec = commons.engine_spec;
          spec.attach = learners_model_[0];
          const std::unique_ptr<Engine> engine = commons.make_engine(spec);
          RunActor(commons.task, commons.ContextOf(actor, *engine, restart));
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

std::unique_ptr<Layout> MakeProcessLayout(const Commons& commons) {
  return std::make_unique<ProcessLayout>(commons);
}

}  // namespace hogpen
