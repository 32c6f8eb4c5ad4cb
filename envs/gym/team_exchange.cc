#include "envs/gym/team_exchange.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "envs/info_name.h"

namespace hogpen {
namespace {

// As in worker/exchange.py.
constexpr uint8_t kTerminated = 1;
constexpr uint8_t kTruncated = 2;
constexpr uint8_t kGameOver = 4;
constexpr uint8_t kIdle = 8;

// One more than a run logs, so that the log can say which is the first that it leaves out.
constexpr size_t kMostNames = InfoNumber::kMost + 1;
constexpr size_t kInfoBytes = ((kMostNames * sizeof(InfoFigures)) + 63) / 64 * 64;

// A team's part has each worker's sums of info, a table of these, and the step's tables.
// The table has a row for each slot, and the first seeds are those of the environments.
enum Extra : uint8_t { kSeeds, kRewards, kScores, kEndings, kRelabels, kNumbers };

Columns ExtraColumns(const VectorSpec& spec) {
  return {{"seeds", ColumnType::kInt32},
          {"rewards", ColumnType::kFloat64},
          {"scores", ColumnType::kFloat64},
          {"endings", ColumnType::kUint8},
          {"relabels", ColumnType::kUint8, kRelabelBytes},
          {"numbers", ColumnType::kFloat64, spec.numbers > 0 ? int64_t{kMostNames} : 0}};
}

void DrawSeeds(StreamKey key, std::span<int32_t> seeds) {
  for (int32_t& seed : seeds) {
    seed = static_cast<int32_t>(Random(key).Bits() >> 33);  // Atari takes 31 bits.
    ++key.index;
  }
}

int64_t SlotsOf(const GymTeam& team) {
  return int64_t{team.spec.count} * team.recipe.spaces.agents();
}

}  // namespace

size_t TeamExchange::Bytes(const GymTeam& team, int share) {
  const size_t used = (team.spec.count / share * kInfoBytes) +
                      Table::Bytes(ExtraColumns(team.spec), SlotsOf(team)) +
                      StepTables::Bytes(team.recipe.spaces, team.spec);
  return (used + 63) / 64 * 64;
}

TeamExchange::TeamExchange(const GymTeam& team, int share, std::byte* memory, size_t offset)
    : count_(team.spec.count),
      agents_(team.recipe.spaces.agents()),
      share_(share),
      ledger_(team.recipe.spaces, SlotsOf(team)),
      memory_(memory),
      offset_(offset),
      extras_(ExtraColumns(team.spec), SlotsOf(team),
              memory + offset + (count_ / share * kInfoBytes)),
      tables_(team.recipe.spaces, team.spec, std::to_address(extras_.bytes().end())),
      places_(count_ / share) {
  std::ranges::fill(extras_.column<double>(kNumbers), NAN);
  std::ranges::fill(tables_.numbers.column<double>(0), NAN);
}

std::vector<int64_t> TeamExchange::Offsets(const Table& table, int64_t row) const {
  std::vector<int64_t> offsets(table.columns().size());
  for (int i = 0; i < std::ssize(offsets); ++i) offsets[i] = table.row<std::byte>(i, row) - memory_;
  return offsets;
}

nlohmann::json TeamExchange::Setup(const GymTeam& team, int worker) const {
  const VectorSpec& spec = team.spec;
  const int first = worker * share_;
  nlohmann::json setup = nlohmann::json::parse(team.recipe.setup);
  setup["count"] = share_;
  setup["run_seed"] = spec.key.seed;
  std::vector<int32_t> seeds(share_);
  StreamKey key = spec.key;
  key.index += first;
  DrawSeeds(key, seeds);
  setup["first_seeds"] = seeds;
  setup["first_index"] = key.index;
  setup["pictures"] = spec.pictures && worker == 0;
  setup["training_count"] = spec.training_count;
  setup["relabels"] = spec.hindsight ? Relabel::kPerStep : 0;
  setup["keeps_last"] = spec.keeps_last || spec.hindsight;
  setup["keeps_numbers"] = spec.numbers > 0;
  setup["most_names"] = kMostNames;
  if (!spec.masks) setup["masks"] = nullptr;
  if (spec.gpu_rows != nullptr) {
    setup["gpu_rows"] = {{"handle", spec.gpu_rows->handle},
                         {"places", nlohmann::json::parse(spec.gpu_rows->places)}};
  }
  const int64_t slot = int64_t{first} * agents_;
  std::vector<int64_t> extras = Offsets(extras_, slot);
  extras[kSeeds] = Offsets(extras_, first)[kSeeds];
  setup["offsets"] = {{"info", offset_ + (worker * kInfoBytes)},
                      {"extras", extras},
                      {"actions", Offsets(tables_.actions, slot)},
                      {"observations", Offsets(tables_.observations, slot)},
                      {"last_observations", Offsets(tables_.last_observations, slot)}};
  return setup;
}

std::span<const Relabel> TeamExchange::relabels() const {
  return extras_.column<Relabel>(kRelabels);
}

bool TeamExchange::Has(int slot, uint8_t flag) const {
  return (*extras_.row<uint8_t>(kEndings, slot) & flag) != 0;
}

void TeamExchange::BeginReset(StreamKey key) {
  DrawSeeds(key, extras_.column<int32_t>(kSeeds).first(count_));
  std::ranges::fill(extras_.column<uint8_t>(kEndings), 0);
}

void TeamExchange::EndReset() {
  for (int slot = 0; slot < count_ * agents_; ++slot)
    tables_.transitions[slot] = ledger_.Start(slot, !Has(slot, kIdle));
}

void TeamExchange::BeginStep() {
  std::ranges::fill(extras_.column<uint8_t>(kEndings), 0);
  std::ranges::fill(extras_.column<double>(kScores), NAN);
}

void TeamExchange::EndStep(int count) {
  for (int slot = 0; slot < count * agents_; ++slot) {
    const double score = *extras_.row<double>(kScores, slot);
    tables_.transitions[slot] =
        ledger_.Step(slot, {.reward = *extras_.row<double>(kRewards, slot),
                            .terminated = Has(slot, kTerminated),
                            .truncated = Has(slot, kTruncated),
                            .acts_next = !Has(slot, kIdle),
                            .game_over = Has(slot, kGameOver),
                            .score = std::isnan(score) ? std::nullopt : std::optional(score)});
  }
  CollectInfo(count);
}

void TeamExchange::LearnNames(int worker, std::string_view& reply) {
  while (!reply.empty()) {
    const std::string_view name = reply.substr(0, reply.find('\0'));
    reply.remove_prefix(name.size() + 1);
    if (name.empty()) return;
    const InfoNumber named = NamedNumber(name);
    const auto known = std::ranges::find(numbers_, named.name, &InfoNumber::name);
    places_[worker].push_back(known - numbers_.begin());
    if (known == numbers_.end()) numbers_.push_back(named);
  }
}

void TeamExchange::CollectInfo(int count) {
  for (InfoNumber& number : numbers_) static_cast<InfoFigures&>(number) = {};
  for (int index = 0; index * share_ < count; ++index) {
    auto* figures = reinterpret_cast<InfoFigures*>(memory_ + offset_ + (index * kInfoBytes));
    for (const size_t place : places_[index]) numbers_[place] += std::exchange(*figures++, {});
  }
  const auto kept = static_cast<size_t>(tables_.numbers.columns()[0].width);
  for (int slot = 0; kept > 0 && slot < count * agents_; ++slot) {
    double* own = extras_.row<double>(kNumbers, slot);
    for (const size_t place : places_[slot / agents_ / share_]) {
      const double value = std::exchange(*own++, NAN);
      if (place < kept) tables_.numbers.row<double>(0, slot)[place] = value;
    }
  }
}

}  // namespace hogpen
