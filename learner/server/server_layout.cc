#include "learner/server/server_layout.h"

#include <optional>

#include "actors/actor_loop.h"
#include "common/machine.h"
#include "learner/nursery.h"
#include "learner/server/model_server.h"
#include "learner/server/remote_engine.h"
#include "learner/server/switchboard.h"

namespace hogpen {
namespace {

bool EveryThreadHasACore(const Commons& commons) {
  const int kinds_of_thread = commons.task.Demand().trained_rows > 0 ? 2 : 1;
  return commons.actors() + (kinds_of_thread * *commons.config.actors.streams) <=
         DescribeMachine(/*probe_gpus=*/false).cores;
}

class ServerLayout : public Layout {
 public:
  explicit ServerLayout(const Commons& commons)
      : commons_(commons),
        switchboard_(commons.actors(), *commons.config.actors.groups, commons.task.Demand(),
                     commons.engine_spec.model->architecture(), EveryThreadHasACore(commons)),
        nursery_(commons.scoreboard, [this](int actor, int restart) {
          const auto engine = MakeRemoteEngine(commons_.engine_spec, switchboard_, actor);
          RunActor(commons_.task, commons_.ContextOf(actor, *engine, restart));
        }) {}

  void Launch(Engine& engine) override {
    engine_ = &engine;
    for (int actor = 0; actor < commons_.actors(); ++actor) nursery_.Spawn(actor);
  }

  void Prepare() override { server_.emplace(commons_, switchboard_, *engine_).Start(); }

  std::optional<std::string> Ended(int actor) override {
    if (server_ && actor == 0) server_->Check();
    return nursery_.Ended(actor);
  }

  bool CanRespawn() const override { return true; }
  void Respawn(int actor) override { nursery_.Respawn(actor); }

  bool Close(double seconds) override {
    nursery_.Close(seconds);
    return !server_ || server_->Stop();
  }

 private:
  const Commons& commons_;
  Switchboard switchboard_;
  Nursery nursery_;
  Engine* engine_ = nullptr;
  std::optional<ModelServer> server_;
};

}  // namespace

std::unique_ptr<Layout> MakeServerLayout(const Commons& commons) {
  return std::make_unique<ServerLayout>(commons);
}

}  // namespace hogpen
