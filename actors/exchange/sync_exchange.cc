#include "actors/exchange/sync_exchange.h"

#include <sched.h>
#include <sys/resource.h>
#include <xmmintrin.h>

#include <algorithm>
#include <utility>

#include "common/clock.h"

namespace hogpen {
namespace {

// Being woken takes longer than a small minibatch does, so an actor polls for this long. After the
// first moment it offers its core to others between two polls.
constexpr double kSpinSeconds = 2e-3;
constexpr double kSelfishSeconds = 5e-6;
constexpr double kKeepSeconds = 20e-3;

// If another thread takes the core for longer than this, the machine is crowded. The system would
// go on giving turns to actors that only poll, so all sleep at once for a multiple of that time.
constexpr double kLostSeconds = 20e-6;
constexpr double kRestFactor = 16;
constexpr double kLongestRest = 0.1;

int64_t InvoluntarySwitches() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

}  // namespace

SyncExchange::SyncExchange(int actors, int64_t gradient_floats, size_t batch_bytes, bool spin,
                           bool spans_ranks)
    : spin_(spin),
      spans_ranks_(spans_ranks),
      seats_(actors),
      gradients_(gradient_floats),
      batch_(batch_bytes) {}

void SyncExchange::HoldFrom(int64_t step) const {
  shared_->hold_from.store(step);
  news().Ring();
}

bool SyncExchange::AllHaveCome(uint64_t position) const {
  return std::ranges::all_of(seats_.items(),
                             [&](const Seat& seat) { return seat.position.load() >= position; });
}

void SyncExchange::SumSeats(uint64_t position, std::span<double> values) const {
  std::ranges::fill(values, 0);
  for (const Seat& seat : seats_.items()) {
    for (size_t i = 0; i < values.size(); ++i) values[i] += seat.values[position % 2][i].load();
  }
}

SyncExchange::Question SyncExchange::Asked() const {
  const Seat& first = seats_[0];
  Question question{.position = first.position.load()};
  if (question.position <= shared_->answered.load() || !AllHaveCome(question.position)) return {};
  question.topic = first.topics[question.position % 2].load();
  SumSeats(question.position, question.sums);
  // Those were of a later barrier if the actors have gone on meanwhile.
  const bool current = first.position.load() == question.position &&
                       shared_->attempt.load() == question.position >> kBarrierBits;
  return current ? question : Question();
}

void SyncExchange::Answer(const Question& question, const Values& sums) const {
  for (size_t i = 0; i < sums.size(); ++i) shared_->answer[i].store(sums[i]);
  shared_->answered.store(question.position);
  news().Ring();
}

void SyncExchange::Refuse(const Question& question) const {
  uint64_t attempt = question.position >> kBarrierBits;
  shared_->attempt.compare_exchange_strong(attempt, attempt + 1);
  news().Ring();
}

SyncExchange::Member::Member(const SyncExchange& exchange, int actor, bool replacement)
    : exchange_(exchange),
      actor_(actor),
      attempt_(exchange.shared_->attempt += replacement ? 1 : 0) {
  if (replacement) exchange.news().Ring();
}

void SyncExchange::Member::Rejoin() {
  if (!abandoned()) return;
  attempt_ = exchange_.shared_->attempt.load();
  barriers_ = 0;
}

SyncExchange::Member& SyncExchange::Member::Arrive(std::span<const double> values, Topic topic) {
  Seat& seat = exchange_.seats_[actor_];
  ++barriers_;
  asks_ = exchange_.spans_ranks_ && topic != Topic::kNone;
  seat.topics[barriers_ % 2].store(topic, std::memory_order_release);
  // One who reads a value of a later attempt then sees that attempt too, in abandoned().
  for (size_t i = 0; i < values.size(); ++i) {
    seat.values[barriers_ % 2].at(i).store(values[i], std::memory_order_release);
  }
  // Both are sequentially consistent, so one at least of the last to come sees them all.
  seat.position.store(position());
  if (AllHaveCome()) exchange_.news().Ring();
  return *this;
}

void SyncExchange::Member::Sum(std::span<double> values) const {
  if (asks_) {
    std::copy_n(exchange_.shared_->answer.begin(), values.size(), values.begin());
  } else {
    exchange_.SumSeats(position(), values);
  }
}

void SyncExchange::Member::Spin() {
  if (!exchange_.spin_ || asks_) return;  // The learner needs a core to answer.
  std::atomic<double>& crowded_until = exchange_.shared_->crowded_until;
  const double began = Now();
  if (began < crowded_until.load(std::memory_order_relaxed)) return;
  for (double now = began; !Ready() && now - began < kSpinSeconds;) {
    if (now - began < kSelfishSeconds) {
      _mm_pause();
    } else {
      sched_yield();
    }
    const double before = std::exchange(now, Now());
    if (now - before < kLostSeconds) continue;
    // An interrupt or a hypervisor takes time too, and then sleeping would help no one.
    const int64_t switches = InvoluntarySwitches();
    if (std::exchange(switches_, switches) == switches) continue;
    crowded_until.store(now + std::min(kRestFactor * (now - before), kLongestRest),
                        std::memory_order_relaxed);
    return;
  }
}

void SyncExchange::Member::KeepCore() {
  for (const double began = Now(); !Ready() && Now() - began < kKeepSeconds;) sched_yield();
}

void SyncExchange::Member::Wait() {
  Spin();
  exchange_.news().Wait([this] { return Ready(); });
}

}  // namespace hogpen
