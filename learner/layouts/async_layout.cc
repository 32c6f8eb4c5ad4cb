#include "learner/layouts/async_layout.h"

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <chrono>
#include <exception>
#include <optional>
#include <thread>
#include <vector>

#include "actors/actor_loop.h"
#include "common/clock.h"
#include "gpu/scheduler.h"
#include "gpu/stream_pool.h"
#include "gpu/stream_work.h"
#include "learner/layouts/thread_group.h"

namespace hogpen {
namespace {

// Rests the thread while every actor waits on the learner. No one actor's Wait() would do, since
// another might be the first that can go on.
class Lull {
 public:
  explicit Lull(int actors) : stalled_(actors, false), actors_(actors) {}

  void Moved() {
    if (count_ > 0) Clear();
    since_.reset();
  }

  void Stalled(int actor) {
    if (stalled_[actor]) return;
    stalled_[actor] = true;
    if (++count_ < actors_) return;
    Clear();
    if (!since_) since_ = Now();
    // A share of the time so far, so that oversleeping lengthens no wait by more than that share.
    const double seconds = std::min((Now() - *since_) / 4, kLongestSleep);
    if (seconds < kShortestSleep) return std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  }

  void Left() {
    --actors_;
    Moved();
  }

 private:
  static constexpr double kShortestSleep = 50e-6;  // The kernel's timer slack.
  static constexpr double kLongestSleep = 2e-3;

  void Clear() {
    stalled_.assign(stalled_.size(), false);
    count_ = 0;
  }

  std::vector<bool> stalled_;  // Since the last move or rest.
  int count_ = 0;              // Of those.
  int actors_;                 // That have not left.
  std::optional<double> since_;
};

class AsyncLayout : public Layout {
 public:
  explicit AsyncLayout(const RunContext& run) : run_(run), lull_(run.actors()) {}

  void Launch(Engine& engine) override {
    // Before the thread starts, since one that is capturing a graph must have CUDA to itself.
    pool_.emplace(scheduler_.emplace(engine.device()), run_.plan.streams);
    thread_.Start("hogpen-actors", [this, &engine] {
      // What is no one actor's failure still has to end the run.
      ReportFailure(run_.scoreboard, 0, [&] { RunAll(engine); });
    });
  }

  bool Close(double seconds) override {
    if (!thread_.Join(seconds)) return false;
    pool_.reset();
    scheduler_.reset();
    return true;
  }

 private:
  void RunAll(Engine& engine) {
    const Scoreboard& scoreboard = run_.scoreboard;
    // They last until all are done, since freeing GPU memory waits for the whole device.
    std::vector<std::optional<ActorLoop>> loops(run_.actors());
    for (int actor = 0; actor < run_.actors(); ++actor) {
      if (scoreboard.stopping()) return;
      ReportFailure(scoreboard, actor,
                    [&] { loops[actor].emplace(run_.task, run_.ContextOf(actor, engine)); });
      if (!loops[actor]) return;
    }
    scoreboard.AwaitStart();

    boost::asio::io_context context(/*concurrency_hint=*/1);
    for (int actor = 0; actor < run_.actors(); ++actor) {
      boost::asio::co_spawn(
          context, Act(actor, *loops[actor]), [&, actor](const std::exception_ptr& error) {
            lull_.Left();
            if (!error) return;
            ReportFailure(scoreboard, actor, [&] { std::rethrow_exception(error); });
          });
    }
    context.run();
  }

  // A turn never waits for the learner, so an actor that does keeps no stream from the others.
  gpu::Awaitable<> Act(int actor, ActorLoop& loop) {
    const Tally<int64_t>& gradients = run_.scoreboard.records()[actor].gradients;
    bool moved = false;
    while (!loop.done()) {
      bool submitted = moved;
      {
        const gpu::StreamPool::Lease lease = co_await pool_->Borrow();
        // Training is a routine inside the actor's, which submits work though Resume returns false:
        // on the turn after the actor has begun it, and whenever it has finished a gradient.
        const int64_t gradients_before = gradients.get();
        moved = !loop.done() && loop.Resume();
        moved |= gradients.get() != gradients_before;
        submitted |= moved;
        if (submitted) {
          lull_.Moved();
          gpu::StreamWork work(*scheduler_, {&lease.stream()});
          co_await work.Done();
        }
      }
      if (!submitted) lull_.Stalled(actor);
      co_await scheduler_->Yield();
    }
    loop.Retire();
  }

  const RunContext& run_;
  Lull lull_;
  std::optional<gpu::Scheduler> scheduler_;
  std::optional<gpu::StreamPool> pool_;
  ThreadGroup thread_;
};

}  // namespace

std::unique_ptr<Layout> MakeAsyncLayout(const RunContext& run) {
  return std::make_unique<AsyncLayout>(run);
}

}  // namespace hogpen
