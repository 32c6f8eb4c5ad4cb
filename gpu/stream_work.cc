#include "gpu/stream_work.h"

#include <utility>

#include "common/clock.h"

namespace hogpen::gpu {

StreamWork::StreamWork(Scheduler& scheduler, const std::vector<Stream*>& streams,
                       std::optional<std::string> name)
    : scheduler_(scheduler) {
  if (name) {
    timing_ = Timing{.name = *std::move(name)};
    began_ = Now();
  }
  std::vector<std::unique_ptr<Event>>& spare = scheduler.spare_events_;
  for (Stream* const stream : streams) {
    Lane& lane = lanes_.emplace_back(Lane{stream});
    if (timing_) {
      lane.end = scheduler.device().MakeEvent(/*timed=*/true);
      lane.start = scheduler.device().MakeEvent(/*timed=*/true);
      lane.start->Record(*stream);
    } else if (spare.empty()) {
      lane.end = scheduler.device().MakeEvent(/*timed=*/false);
    } else {
      lane.end = std::move(spare.back());
      spare.pop_back();
    }
  }
}

StreamWork::~StreamWork() {
  if (timing_) return;
  for (Lane& lane : lanes_) scheduler_.spare_events_.push_back(std::move(lane.end));
}

Awaitable<> StreamWork::Done() {
  if (timing_) timing_->submit_seconds = Now() - began_;
  for (const Lane& lane : lanes_) lane.end->Record(*lane.stream);
  for (const Lane& lane : lanes_) co_await scheduler_.Until(*lane.end);
  if (!timing_) co_return;
  timing_->host_seconds = Now() - began_;
  timing_->gpu_seconds.clear();
  for (const Lane& lane : lanes_) {
    timing_->gpu_seconds.push_back(lane.end->SecondsSince(*lane.start));
  }
}

}  // namespace hogpen::gpu
