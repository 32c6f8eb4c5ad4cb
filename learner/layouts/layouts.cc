#include "learner/layouts/layouts.h"

#include <stdexcept>

#include "learner/layouts/async_layout.h"
#include "learner/layouts/process_layout.h"
#include "learner/layouts/thread_layout.h"
#include "learner/server/server_layout.h"

namespace hogpen {

void CheckLayout(const Config& config) {
  const bool gpu = config.device->gpu;
  if (config.actors.layout == LayoutKind::kStreams && !gpu) {
    config.Refuse("actors.layout",
                  "layout streams needs a GPU; use device=cuda, or actors.layout=threads");
  }
  if (config.actors.layout == LayoutKind::kAsync && config.actors.pin == true) {
    config.Refuse("actors.pin", "the actors of layout async share a thread; use actors.pin=auto");
  }
  if (config.actors.layout == LayoutKind::kServer && gpu &&
      config.gpu.pinning != Pinning::kPersistent) {
    config.Refuse("gpu.pinning",
                  "layout server keeps its shared memory pinned; use gpu.pinning=persistent");
  }
}

std::unique_ptr<Layout> MakeLayout(const RunContext& run) {
  switch (run.plan.layout) {
    case LayoutKind::kProcesses:
      return MakeProcessLayout(run);
    case LayoutKind::kThreads:
      return MakeThreadLayout(run, /*own_streams=*/false);
    case LayoutKind::kStreams:
      return MakeThreadLayout(run, /*own_streams=*/true);
    case LayoutKind::kAsync:
      return MakeAsyncLayout(run);
    case LayoutKind::kServer:
      return MakeServerLayout(run);
  }
  throw std::logic_error("a layout is not registered");
}

bool EveryActorHasACore(const ActorPlan& actors, int cores) {
  if (actors.layout == LayoutKind::kAsync && actors.count > 1) return false;
  const int servers = actors.layout == LayoutKind::kServer ? actors.streams : 0;
  return (actors.count + servers) * actors.rank.sharing_count <= cores;
}

}  // namespace hogpen
