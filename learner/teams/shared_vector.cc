#include "learner/teams/shared_vector.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "learner/teams/team_games.h"

namespace hogpen {
namespace {

constexpr auto kWaitForStep = std::chrono::milliseconds(50);

}  // namespace

class SharedVector::Part : public VectorEnvironment {
 public:
  Part(std::shared_ptr<SharedVector> shared, int team) : shared_(std::move(shared)), team_(team) {}
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  // The last to leave waits while the environments close.
  ~Part() override {
    shared_->Leave(team_);
    std::unique_lock lock(shared_->mutex_);
    shared_->stepped_.wait(lock, [&] { return shared_->closed_ || !shared_->deserted(); });
  }

  const StepTables& tables() const override { return shared_->vector_->tables_of(team_); }
  std::span<const InfoNumber> info() const override { return shared_->vector_->info_of(team_); }

  // An actor resets only at its start, and the games have just begun then.
  void StartReset(StreamKey /*key*/) override {}

  void Step(int /*count*/) override {
    const std::scoped_lock lock(shared_->mutex_);
    shared_->seats_[team_] = Seat::kWaiting;
    shared_->acted_.notify_one();
  }

  bool Ready() override {
    const std::scoped_lock lock(shared_->mutex_);
    if (shared_->failure_) std::rethrow_exception(shared_->failure_);
    return shared_->seats_[team_] != Seat::kWaiting;
  }

  void Wait() override {
    std::unique_lock lock(shared_->mutex_);
    shared_->stepped_.wait_for(lock, kWaitForStep, [&] {
      return shared_->failure_ || shared_->seats_[team_] != Seat::kWaiting;
    });
  }

 private:
  std::shared_ptr<SharedVector> shared_;
  int team_;
};

std::shared_ptr<SharedVector> SharedVector::Start(std::shared_ptr<TeamGames> games,
                                                  const VectorSpec& spec,
                                                  const std::vector<bool>& left) {
  auto shared = std::make_shared<SharedVector>();
  for (const bool gone : left) shared->seats_.push_back(gone ? Seat::kLeft : Seat::kWaiting);
  // Environments may take minutes to start, and an interrupt cannot wait for that.
  std::thread([shared, games = std::move(games), spec] {
    try {
      shared->Drive(*games, spec);
    } catch (...) {
      std::unique_lock lock(shared->mutex_);
      shared->failure_ = std::current_exception();
      shared->stepped_.notify_all();
      shared->acted_.wait(lock, [&] { return shared->deserted(); });
    }
    shared->vector_.reset();
    const std::scoped_lock lock(shared->mutex_);
    shared->closed_ = true;
    shared->stepped_.notify_all();
  }).detach();
  return shared;
}

std::unique_ptr<VectorEnvironment> SharedVector::Join(int team) {
  auto part = std::make_unique<Part>(shared_from_this(), team);
  part->Finish();
  return part;
}

void SharedVector::Leave(int team) {
  const std::scoped_lock lock(mutex_);
  seats_[team] = Seat::kLeft;
  acted_.notify_one();
}

bool SharedVector::deserted() const {
  return std::ranges::count(seats_, Seat::kLeft) == std::ssize(seats_);
}

void SharedVector::Drive(TeamGames& games, const VectorSpec& spec) {
  vector_ = games.MakeVector(std::nullopt, spec);
  int64_t calls_made = 0;
  games.MakeCalls(calls_made, *vector_, spec.count);
  vector_->StartReset(spec.key);
  std::vector<std::unique_ptr<StandIn>> stand_ins(games.teams());
  for (std::vector<Seat> seats; AwaitEnvironments() && AwaitActions(seats);) {
    for (int team = 0; team < games.teams(); ++team) {
      if (seats[team] != Seat::kLeft) continue;
      if (!stand_ins[team])
        stand_ins[team] = games.MakeStandIn(team, /*evaluating=*/false, spec.count, spec.key);
      stand_ins[team]->Act(vector_->tables_of(team));
    }
    games.MakeCalls(calls_made, *vector_, spec.count);
    vector_->Step(spec.count);
  }
}

bool SharedVector::AwaitEnvironments() {
  for (; !vector_->Ready(); vector_->Wait()) {
    if (const std::scoped_lock lock(mutex_); deserted()) return false;
  }
  return true;
}

bool SharedVector::AwaitActions(std::vector<Seat>& seats) {
  std::unique_lock lock(mutex_);
  std::ranges::replace(seats_, Seat::kWaiting, Seat::kChoosing);
  stepped_.notify_all();
  acted_.wait(lock, [&] { return std::ranges::count(seats_, Seat::kChoosing) == 0; });
  seats = seats_;
  return !deserted();
}

}  // namespace hogpen
