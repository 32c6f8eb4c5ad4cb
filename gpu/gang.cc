#include "gpu/gang.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstring>
#include <exception>
#include <map>
#include <span>
#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "gpu/gang_arguments.h"

namespace hogpen::gpu {
namespace {

// A round waits for the last round's members for half of that round's time, within these bounds.
constexpr double kLeastWaitSeconds = 0.0005;
constexpr double kMostWaitSeconds = 0.02;

using Tapes = std::span<const std::shared_ptr<const Tape>>;

// Sorts the members' tapes into groups that run as one, in an order that keeps each member's. The
// member with the most tapes left goes first, so one with extra tapes falls back into step.
std::vector<std::vector<const Tape*>> GroupTapes(std::vector<Tapes> left) {
  std::vector<std::vector<const Tape*>> groups;
  for (;;) {
    const Tapes longest = std::ranges::max(left, {}, &Tapes::size);
    if (longest.empty()) return groups;
    std::vector<const Tape*>& group = groups.emplace_back();
    for (Tapes& own : left) {
      if (own.empty() || own[0]->launches != longest[0]->launches) continue;
      group.push_back(own[0].get());
      own = own.subspan(1);
    }
  }
}

}  // namespace

std::shared_ptr<Gang> Gang::Of(int gpu, const std::vector<Tape::Launch>& launches) {
  static std::mutex mutex;
  static std::map<std::pair<int, std::vector<Tape::Launch>>, std::weak_ptr<Gang>> gangs;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<Gang>& known = gangs[{gpu, launches}];
  std::shared_ptr<Gang> gang = known.lock();
  if (gang == nullptr) known = gang = std::make_shared<Gang>(gpu);
  return gang;
}

Gang::Gang(int gpu) : gpu_(gpu), stream_(gpu, /*background=*/true), thread_([this] { Serve(); }) {}

Gang::~Gang() {
  closing_ = true;
  submitted_.Ring();
}

void Gang::Join(Queue& queue) {
  const std::scoped_lock lock(mutex_);
  queues_.push_back(&queue);
  ++members_;
}

void Gang::Leave(Queue& queue) {
  const std::scoped_lock lock(mutex_);
  std::erase(queues_, &queue);
  --members_;
}

void Gang::Submit(Queue& queue, Submission submission) {
  {
    const std::scoped_lock lock(queue.mutex_);
    queue.waiting_.push_back(std::move(submission));
    if (queue.waiting_.size() == 1) ++ready_;
  }
  if (ready_ >= wanted_) submitted_.Ring();
}

void Gang::Wait(const Queue& queue, int64_t count) {
  finished_.Wait([&] { return queue.finished() >= count; });
}

void Gang::Check() const {
  if (failed_) throw RunError(failure_);
}

template <typename Work>
void Gang::Attempt(const Work& work) {
  try {
    if (!failed_) work();
  } catch (const std::exception& error) {
    // The members will free the memory that the round's first kernels use.
    cudaStreamSynchronize(stream_.handle());
    failure_ = error.what();
    failed_ = true;
  }
}

// Members keep two submissions under way, so the next round is launched while the last one runs.
void Gang::Serve() {
  std::optional<DeviceScope> device;
  Attempt([&] { device.emplace(gpu_); });
  std::array<Round, 2> rounds;
  Round* running = nullptr;
  while (!closing_) {
    const double until =
        finished_at_ + std::clamp(round_seconds_ / 2, kLeastWaitSeconds, kMostWaitSeconds);
    const auto full = [this] { return ready_ >= wanted_ || closing_; };
    while (!full() && Now() < until)
      submitted_.Wait(full, std::chrono::microseconds(static_cast<int>(1e6 * (until - Now())) + 1));
    wanted_ = 1;
    if (running == nullptr) submitted_.Wait(full);
    Round& next = rounds[running == rounds.data() ? 1 : 0];
    const bool any = Gather(next);
    if (any) Attempt([&] { Start(next); });
    if (running != nullptr) Finish(*running);
    running = any ? &next : nullptr;
  }
}

bool Gang::Gather(Round& round) {
  const std::scoped_lock lock(mutex_);
  for (Queue* const queue : queues_) {
    const std::scoped_lock own(queue->mutex_);
    if (queue->waiting_.empty()) continue;
    round.entries.push_back({queue, std::move(queue->waiting_.front())});
    queue->waiting_.pop_front();
    if (queue->waiting_.empty()) --ready_;
  }
  round.began = Now();
  return !round.entries.empty();
}

void Gang::Start(Round& round) {
  std::vector<Tapes> submissions;
  size_t addresses = 0;
  size_t bytes = 0;
  for (const Round::Entry& entry : round.entries) {
    submissions.emplace_back(entry.tapes);
    addresses += entry.tapes.size();
    for (const auto& tape : entry.tapes) bytes += tape->uploaded ? 0 : tape->arguments.size();
  }
  const size_t all = bytes + (addresses * sizeof(std::byte*));
  if (all > round.capacity) {
    round.capacity = std::bit_ceil(all);
    round.staged.emplace(round.capacity);
    round.uploaded.emplace(round.capacity);
  }

  const auto groups = GroupTapes(std::move(submissions));
  auto* address = reinterpret_cast<const std::byte**>(round.staged->data() + bytes);
  for (size_t place = 0; const std::vector<const Tape*>& group : groups) {
    for (const Tape* const tape : group) {
      *address++ = tape->uploaded ? tape->uploaded->data() : round.uploaded->data() + place;
      if (tape->uploaded) continue;
      std::ranges::copy(tape->arguments, round.staged->data() + place);
      place += tape->arguments.size();
    }
  }
  cudaStream_t stream = stream_.handle();
  StartCopy(round.uploaded->data(), round.staged->data(), all, stream);

  const auto* tapes = reinterpret_cast<const std::byte* const*>(round.uploaded->data() + bytes);
  const bool early = LimitsOfGpu().architecture >= 90;
  for (const std::vector<const Tape*>& group : groups) {
    for (auto [kernel, shape, offset] : group[0]->launches) {
      shape.deep = std::ssize(group);
      shape.early = early;
      const GangArguments arguments{tapes, offset};
      LaunchKernel(kernel, shape, &arguments, sizeof(arguments), stream);
    }
    tapes += group.size();
  }
  if (!round.done) round.done.emplace(GpuWait::kSleep);
  round.done->Record(stream);
}

void Gang::Finish(Round& round) {
  Attempt([&] { round.done->Wait(); });
  const double now = Now();
  round_seconds_ = now - std::max(round.began, std::exchange(finished_at_, now));
  wanted_ = std::min<int>(members_, ready_ + static_cast<int>(round.entries.size()));
  // A member may be gone as soon as its count has risen.
  for (Round::Entry& entry : round.entries) ++entry.queue->finished_;
  finished_.Ring();
  round.entries.clear();
}

}  // namespace hogpen::gpu
