#include "envs/gym/gym_vector.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "envs/gym/team_exchange.h"

namespace hogpen {
namespace {

// Any other request is the number of environments to step.
constexpr int32_t kReset = -1;
constexpr int32_t kDraw = -2;
constexpr int32_t kCall = -3;

// The shared memory has each team's part, and then a call that ends in a zero.
size_t SharedBytes(const std::vector<GymTeam>& teams, int share) {
  size_t bytes = VectorEnvironment::kMostCallBytes + 1;
  for (const GymTeam& team : teams) bytes += TeamExchange::Bytes(team, share);
  return bytes;
}

class GymVector : public TeamVector {
 public:
  explicit GymVector(const std::vector<GymTeam>& teams)
      : share_(teams[0].recipe.alone ? 1 : teams[0].spec.count),
        memory_(SharedBytes(teams, share_)) {
    for (const GymTeam& team : teams) {
      teams_.emplace_back(team, share_, memory_.bytes().data(), call_at_);
      call_at_ += TeamExchange::Bytes(team, share_);
    }
    for (int worker = 0; worker * share_ < teams[0].spec.count; ++worker) {
      nlohmann::json setup = teams_[0].Setup(teams[0], worker);
      setup["offsets"]["call"] = call_at_;
      for (size_t i = 1; i < teams.size(); ++i)
        setup["other_teams"].push_back(teams_[i].Setup(teams[i], worker));
      workers_.push_back(
          std::make_unique<PythonWorker>(teams[0].recipe.launch, setup.dump(), memory_.file()));
    }
    busy_ = workers_[0].get();
    for (const auto& worker : workers_) worker->Finish();
  }

  const StepTables& tables_of(int team) const override { return teams_[team].tables(); }
  std::span<const InfoNumber> info_of(int team) const override { return teams_[team].info(); }
  std::span<const Relabel> relabels() const override { return teams_[0].relabels(); }

  void StartReset(StreamKey key) override {
    for (TeamExchange& team : teams_) team.BeginReset(key);
    for (const auto& worker : workers_) worker->Request(kReset, starting_);
    starting_ = false;
    resetting_ = true;
  }

  void Step(int count) override {
    if (count == 0) return;
    for (TeamExchange& team : teams_) team.BeginStep();
    for (int first = 0; first < count; first += share_)
      workers_[first / share_]->Request(std::min(share_, count - first));
    stepping_ = count;
  }

  bool Ready() override {
    for (const auto& worker : workers_) {
      if (worker->Ready()) continue;
      busy_ = worker.get();
      return false;
    }
    if (std::exchange(resetting_, false)) {
      for (TeamExchange& team : teams_) team.EndReset();
    }
    if (const int count = std::exchange(stepping_, 0); count > 0) EndStep(count);
    return true;
  }

  void Wait() override { busy_->Wait(); }

  std::string Call(std::string_view call) override {
    *std::ranges::copy(call, reinterpret_cast<char*>(memory_.bytes().data() + call_at_)).out = 0;
    for (const auto& worker : workers_) worker->Request(kCall, starting_);
    std::string failure;
    for (const auto& worker : workers_) {
      worker->Finish();
      if (failure.empty()) failure = worker->reply();
    }
    return failure;
  }

  std::optional<Picture> Draw() override { return DrawInWorker(*workers_[0]); }

 private:
  void EndStep(int count) {
    for (int worker = 0; worker * share_ < count; ++worker) {
      std::string_view reply = workers_[worker]->reply();
      for (TeamExchange& team : teams_) team.LearnNames(worker, reply);
    }
    for (TeamExchange& team : teams_) team.EndStep(count);
  }

  int share_;  // The environments of each worker.
  MappedFile memory_;
  size_t call_at_ = 0;
  std::deque<TeamExchange> teams_;
  std::vector<std::unique_ptr<PythonWorker>> workers_;
  PythonWorker* busy_ = nullptr;  // The last that Ready found at work.
  bool starting_ = true;
  bool resetting_ = false;
  int stepping_ = 0;  // Environments in the step under way.
};

}  // namespace

std::unique_ptr<TeamVector> MakeGymVector(const std::vector<GymTeam>& teams) {
  return std::make_unique<GymVector>(teams);
}

std::optional<Picture> DrawInWorker(PythonWorker& worker) {
  worker.Request(kDraw, /*starting=*/true);  // The first picture loads libraries.
  worker.Finish();
  const std::string_view reply = worker.reply();
  if (reply.empty()) return std::nullopt;
  Picture picture{.rgb = {reply.begin() + (2 * sizeof(int)), reply.end()}};
  std::memcpy(&picture.width, reply.data(), sizeof(int));
  std::memcpy(&picture.height, reply.data() + sizeof(int), sizeof(int));
  return picture;
}

}  // namespace hogpen
