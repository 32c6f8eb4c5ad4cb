#include "learner/server/server_layout.h"

#include <algorithm>
#include <optional>

#include "actors/actor_loop.h"
#include "common/clock.h"
#include "common/machine/machine.h"
#include "learner/layouts/nursery.h"
#include "learner/server/model_server.h"
#include "learner/server/remote_engine.h"
#include "learner/server/request_memory.h"

namespace hogpen {
namespace {

// An idle thread of the server needs this long to notice that it should end.
constexpr double kWakingSeconds = 0.1;

bool EveryThreadHasACore(const RunContext& run) {
  const int kinds_of_thread = run.task.Demand(run.plan, run.loop).trained_rows > 0 ? 2 : 1;
  return run.actors() + (kinds_of_thread * run.plan.streams) <=
         DescribeMachine(/*probe_gpus=*/false).cores;
}

class ServerLayout : public Layout {
 public:
  explicit ServerLayout(const RunContext& run)
      : run_(run),
        memory_(run.actors(), run.plan.groups, run.task.Demand(run.plan, run.loop),
                run.engine_spec.model->architecture(), EveryThreadHasACore(run)),
        nursery_(run.scoreboard, [this](int actor, int restart) {
          const auto engine = MakeRemoteEngine(run_.engine_spec, memory_, actor);
          RunActor(run_.task, run_.ContextOf(actor, *engine, restart));
        }) {}

  void Launch(Engine& engine) override {
    engine_ = &engine;
    for (int actor = 0; actor < run_.actors(); ++actor) nursery_.Spawn(actor);
  }

  void Prepare() override { server_.emplace(run_, memory_, *engine_).Start(); }

  std::optional<std::string> Ended(int actor) override {
    if (server_ && actor == 0) server_->Check();
    return nursery_.Ended(actor);
  }

  bool CanRespawn() const override { return true; }
  void Respawn(int actor) override { nursery_.Respawn(actor); }

  bool Close(double seconds) override {
    const double deadline = Now() + seconds;
    nursery_.Close(seconds);
    return !server_ || server_->Stop(std::max(deadline - Now(), kWakingSeconds));
  }

 private:
  const RunContext& run_;
  RequestMemory memory_;
  Nursery nursery_;
  Engine* engine_ = nullptr;
  std::optional<ModelServer> server_;
};

}  // namespace

std::unique_ptr<Layout> MakeServerLayout(const RunContext& run) {
  return std::make_unique<ServerLayout>(run);
}

}  // namespace hogpen
