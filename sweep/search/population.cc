#include "sweep/search/population.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <numeric>
#include <utility>

#include "common/error.h"
#include "common/files/folder_lock.h"
#include "common/files/input_file.h"
#include "common/files/output_file.h"
#include "common/random.h"
#include "sweep/launch.h"
#include "sweep/measure.h"
#include "sweep/stored_json.h"
#include "sweep/sweep_folder.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

using Member = PopulationRound::Member;

constexpr const char* kRoundFolders = "rounds";
// One in so many is replaced after a round, by one of as many of the best.
constexpr int kReplacedOneIn = 4;
// How a replaced member's settings change: on a log range, on a linear one, and among choices.
constexpr double kLogFactor = 1.25;
constexpr double kShareOfRange = 0.1;
constexpr double kChanceOfNewChoice = 0.25;

double DrawFrom(const SearchAxis& axis, Random& random) {
  if (!axis.choices.empty()) return random.Below(static_cast<int>(axis.choices.size()));
  const double share = random.Uniform();
  return axis.log ? axis.low * std::pow(axis.high / axis.low, share)
                  : std::lerp(axis.low, axis.high, share);
}

double Perturbed(const SearchAxis& axis, double value, Random& random) {
  if (!axis.choices.empty())
    return random.Uniform() < kChanceOfNewChoice ? DrawFrom(axis, random) : value;
  const double sign = random.Below(2) == 0 ? -1 : 1;
  return std::clamp(axis.log ? value * std::pow(kLogFactor, sign)
                             : value + (sign * kShareOfRange * (axis.high - axis.low)),
                    axis.low, axis.high);
}

// After a kill, `to` is whole or missing.
void CopyRun(const fs::path& from, const fs::path& to) {
  const fs::path partial = to.string() + ".partial";
  fs::remove_all(partial);
  MakeFolder(to.parent_path());
  fs::copy(from, partial, fs::copy_options::recursive);
  fs::rename(partial, to);
}

class Population {
 public:
  Population(const SearchPlan& plan, fs::path folder)
      : plan_(plan),
        size_(*plan.settings().population),
        folder_(std::move(folder)),
        lock_(folder_, "search"),
        asked_(plan.EmptyResults()) {
    fs::exists(folder_ / kPopulationFile)
        ? Load()
        : RequireAbsent(folder_, {kRoundFolders, kBestMemberFolder, kSearchFile, "sweep.json",
                                  "metrics.jsonl"});
  }

  PopulationOutcome Run(const std::function<void(const std::vector<PopulationRound>&)>& on_round) {
    Save();
    while (std::ssize(rounds_) < plan_.settings().rounds) {
      PopulationRound round = NextRound();
      if (const int signal = Train(round); signal != 0) return {rounds_, signal};
      rounds_.push_back(std::move(round));
      Save();
      fs::remove_all(FolderOf(rounds_.size() - 1));
      on_round(rounds_);
    }
    if (!fs::exists(folder_ / kBestMemberFolder))
      fs::rename(Held(rounds_.back().Ranking()[0]), folder_ / kBestMemberFolder);
    return {rounds_};
  }

 private:
  // Rounds count from 1.
  fs::path FolderOf(size_t round) const { return folder_ / kRoundFolders / std::to_string(round); }
  fs::path FolderOf(size_t round, int member) const {
    return FolderOf(round) / fmt::format("{:03}", member);
  }

  // A member's run, after the last round that is over.
  fs::path Held(int member) const {
    fs::path run = FolderOf(rounds_.size(), member);
    if (fs::exists(run)) return run;
    throw UsageError(run.string() + " is missing, so the population cannot go on" +
                     kChooseAnotherFolder);
  }

  // It depends only on the rounds so far, so a launch after a kill finds the same.
  PopulationRound NextRound() const {
    const int number = static_cast<int>(rounds_.size()) + 1;
    Random random = Random(plan_.resolved().seed).At(number);
    PopulationRound round{plan_.StepsAfterRound(number), std::vector<Member>(size_)};
    const std::vector<int> ranking =
        rounds_.empty() ? std::vector<int>() : rounds_.back().Ranking();
    const int quarter = std::max(1, size_ / kReplacedOneIn);
    for (int place = 0; place < size_; ++place) {
      const int own = ranking.empty() ? place : ranking[place];
      Member& member = round.members[own];
      member.parent = own;
      if (ranking.empty()) {
        for (const SearchAxis& axis : plan_.settings().axes)
          member.drawn[axis.key] = DrawFrom(axis, random);
      } else if (const auto& last = rounds_.back().members;
                 place < size_ - quarter && last[own].mean_return) {
        member.drawn = last[own].drawn;
      } else {
        member.parent = ranking[random.Below(quarter)];
        if (!last[member.parent].mean_return) member.parent = ranking[0];
        for (const SearchAxis& axis : plan_.settings().axes)
          member.drawn[axis.key] = Perturbed(axis, last[member.parent].drawn.at(axis.key), random);
      }
      member.settings = plan_.SettingsOf(member.drawn);
    }
    return round;
  }

  // Returns the signal that interrupted it, or 0.
  int Train(PopulationRound& round) const {
    const size_t number = rounds_.size() + 1;
    std::vector<LaunchedRun> runs;
    std::vector<Member*> launched;
    for (int index = 0; index < size_; ++index) {
      Member& member = round.members[index];
      const fs::path own = FolderOf(number, index);
      try {
        runs.push_back(
            {own, plan_.MemberOf(member.settings, index, static_cast<int>(number)), own.string()});
      } catch (const UsageError& error) {
        member.error = error.what();
        continue;
      }
      launched.push_back(&member);
      if (number > 1 && !fs::exists(own)) CopyRun(Held(member.parent), own);
    }
    const LaunchOutcome outcome =
        Launch(runs, /*resume=*/true, [](int /*over*/) {}, plan_.settings().parallel);
    if (outcome.signal != 0) return outcome.signal;
    for (size_t i = 0; i < runs.size(); ++i) {
      const Measurement measured = ReadOutcome(runs[i].folder, outcome.errors[i]);
      // A member that was killed, as for memory, has a checkpoint to go on from.
      if (!measured.error.empty() && (FailedByCircumstance(measured) ||
                                      measured.error == DescribeEnding(W_EXITCODE(0, SIGKILL))))
        StopAt(runs[i].folder, measured);
      launched[i]->error = measured.error;
      if (measured.error.empty()) launched[i]->mean_return = measured.run->eval_return;
    }
    if (const Member& best = round.members[round.Ranking()[0]]; !best.mean_return)
      throw RunError(fmt::format("every member failed in round {}: {}", number, best.error));
    return 0;
  }

  void Save() const {
    StoredJson rounds = StoredJson::array();
    for (const PopulationRound& round : rounds_) {
      StoredJson members = StoredJson::array();
      for (const Member& member : round.members) {
        members.push_back({{"parent", member.parent},
                           {"settings", member.settings},
                           {"drawn", member.drawn},
                           {"mean_return", OrNull(member.mean_return)},
                           {"error", member.error}});
      }
      rounds.push_back({{"steps", round.steps}, {"members", members}});
    }
    const StoredJson json = {{"format", kStoredFormat},
                             {"config", asked_.config},
                             {"space", StoredJson::parse(asked_.space)},
                             {"population", size_},
                             {"planned", plan_.settings().rounds},
                             {"rounds", rounds}};
    // Paths and error messages need not be UTF-8.
    WritePrivately(folder_ / kPopulationFile,
                   json.dump(1, ' ', false, StoredJson::error_handler_t::replace) + "\n");
  }

  void Load() {
    const fs::path file = folder_ / kPopulationFile;
    const std::string difference = ParseStored(ReadText(file), file, [&](const StoredJson& json) {
      if (json.at("population") != size_) return std::string("search.population differs");
      if (json.at("planned") != plan_.settings().rounds)
        return std::string("search.rounds differs");
      for (const StoredJson& stored : json.at("rounds")) {
        PopulationRound& round = rounds_.emplace_back(stored.at("steps").get<int64_t>());
        for (int index = 0; index < size_; ++index) {
          const StoredJson& member = stored.at("members").at(index);
          round.members.push_back({std::clamp(member.at("parent").get<int>(), 0, size_ - 1),
                                   member.at("drawn"), member.at("settings"),
                                   NumberAt(member, "/mean_return"), member.at("error")});
        }
      }
      SearchResults held = asked_;
      held.config = json.at("config");
      held.space = json.at("space").dump();
      return plan_.DescribeDifference(held);
    });
    if (difference.empty()) return;
    throw UsageError(folder_.string() + " holds a different search: " + difference +
                     kChooseAnotherFolder);
  }

  const SearchPlan& plan_;
  int size_;
  fs::path folder_;
  FolderLock lock_;
  SearchResults asked_;
  std::vector<PopulationRound> rounds_;
};

}  // namespace

std::vector<int> PopulationRound::Ranking() const {
  std::vector<int> ranking(members.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::stable_sort(ranking, std::greater(),
                           [&](int member) { return members[member].mean_return; });
  return ranking;
}

PopulationOutcome TrainPopulation(
    const SearchPlan& plan, const fs::path& folder,
    const std::function<void(const std::vector<PopulationRound>&)>& on_round) {
  return Population(plan, folder).Run(on_round);
}

}  // namespace hogpen
