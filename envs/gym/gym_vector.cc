#include "envs/gym/gym_vector.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "envs/info_name.h"
#include "envs/reward_ledger.h"

namespace hogpen {
namespace {

// Any other request is the number of environments to step.
constexpr int32_t kReset = -1;
constexpr int32_t kDraw = -2;
constexpr int32_t kCall = -3;

// As in worker/exchange.py.
constexpr uint8_t kTerminated = 1;
constexpr uint8_t kTruncated = 2;
constexpr uint8_t kGameOver = 4;
constexpr uint8_t kIdle = 8;

// One more than a run logs, so that the log can say which is the first that it leaves out.
constexpr size_t kMostNames = InfoNumber::kMost + 1;
constexpr size_t kInfoBytes = ((kMostNames * sizeof(InfoFigures)) + 63) / 64 * 64;

// The shared memory has each worker's sums of info, a table of these, the step's tables, and
// a call that ends in a zero.
// It has a row for each slot, and the first seeds are those of the environments.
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

class GymVector : public VectorEnvironment {
 public:
  GymVector(const GymRecipe& recipe, const VectorSpec& spec)
      : count_(spec.count),
        agents_(recipe.spaces.agents()),
        share_(recipe.alone ? 1 : count_),
        ledger_(recipe.spaces, slots()),
        memory_((count_ / share_ * kInfoBytes) + Table::Bytes(ExtraColumns(spec), slots()) +
                StepTables::Bytes(recipe.spaces, spec) + kMostCallBytes + 1),
        extras_(ExtraColumns(spec), slots(),
                memory_.bytes().data() + (count_ / share_ * kInfoBytes)),
        tables_(recipe.spaces, spec, extras_.bytes().data() + extras_.bytes().size()),
        workers_(count_ / share_) {
    std::ranges::fill(extras_.column<double>(kNumbers), NAN);
    std::ranges::fill(tables_.numbers.column<double>(0), NAN);
    for (int index = 0; index < std::ssize(workers_); ++index) {
      workers_[index].process =
          std::make_unique<PythonWorker>(recipe.launch, Setup(recipe, spec, index), memory_.file());
    }
    busy_ = workers_[0].process.get();
    for (const Worker& worker : workers_) worker.process->Finish();
  }

  const StepTables& tables() const override { return tables_; }

  void StartReset(StreamKey key) override {
    DrawSeeds(key, extras_.column<int32_t>(kSeeds).first(count_));
    std::ranges::fill(extras_.column<uint8_t>(kEndings), 0);
    for (const Worker& worker : workers_) worker.process->Request(kReset, starting_);
    starting_ = false;
    resetting_ = true;
  }

  void Step(int count) override {
    if (count == 0) return;
    std::ranges::fill(extras_.column<uint8_t>(kEndings), 0);
    std::ranges::fill(extras_.column<double>(kScores), NAN);
    for (int first = 0; first < count; first += share_) {
      workers_[first / share_].process->Request(std::min(share_, count - first));
    }
    stepping_ = count;
  }

  bool Ready() override {
    for (const Worker& worker : workers_) {
      if (worker.process->Ready()) continue;
      busy_ = worker.process.get();
      return false;
    }
    if (std::exchange(resetting_, false)) CollectStarts();
    if (const int count = std::exchange(stepping_, 0); count > 0) {
      Collect(count * agents_);
      CollectInfo(count);
    }
    return true;
  }

  void Wait() override { busy_->Wait(); }

  std::span<const InfoNumber> info() const override { return numbers_; }

  std::span<const Relabel> relabels() const override { return extras_.column<Relabel>(kRelabels); }

  std::string Call(std::string_view call) override {
    *std::ranges::copy(call, reinterpret_cast<char*>(memory_.bytes().data() + call_at())).out = 0;
    for (const Worker& worker : workers_) worker.process->Request(kCall, starting_);
    std::string failure;
    for (const Worker& worker : workers_) {
      worker.process->Finish();
      if (failure.empty()) failure = worker.process->reply();
    }
    return failure;
  }

  std::optional<Picture> Draw() override { return DrawInWorker(*workers_[0].process); }

 private:
  struct Worker {
    std::unique_ptr<PythonWorker> process;
    std::vector<size_t> places;  // In numbers_, of each name that it has given.
  };

  int64_t slots() const { return int64_t{count_} * agents_; }

  size_t call_at() const { return memory_.bytes().size() - kMostCallBytes - 1; }

  // Where each column's `row` is in the shared memory.
  std::vector<int64_t> Offsets(const Table& table, int64_t row) const {
    std::vector<int64_t> offsets(table.columns().size());
    for (int i = 0; i < std::ssize(offsets); ++i)
      offsets[i] = table.row<std::byte>(i, row) - memory_.bytes().data();
    return offsets;
  }

  // A worker sees only the rows of its own environments.
  std::string Setup(const GymRecipe& recipe, const VectorSpec& spec, int worker) const {
    const int first = worker * share_;
    nlohmann::json setup = nlohmann::json::parse(recipe.setup);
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
    setup["offsets"] = {{"info", worker * kInfoBytes},
                        {"extras", extras},
                        {"call", call_at()},
                        {"actions", Offsets(tables_.actions, slot)},
                        {"observations", Offsets(tables_.observations, slot)},
                        {"last_observations", Offsets(tables_.last_observations, slot)}};
    return setup.dump();
  }

  bool Has(int slot, uint8_t flag) const {
    return (*extras_.row<uint8_t>(kEndings, slot) & flag) != 0;
  }

  void CollectStarts() {
    for (int slot = 0; slot < slots(); ++slot) {
      tables_.transitions[slot] = ledger_.Start(slot, !Has(slot, kIdle));
    }
  }

  void Collect(int slots) {
    for (int slot = 0; slot < slots; ++slot) {
      const double score = *extras_.row<double>(kScores, slot);
      tables_.transitions[slot] =
          ledger_.Step(slot, {.reward = *extras_.row<double>(kRewards, slot),
                              .terminated = Has(slot, kTerminated),
                              .truncated = Has(slot, kTruncated),
                              .acts_next = !Has(slot, kIdle),
                              .game_over = Has(slot, kGameOver),
                              .score = std::isnan(score) ? std::nullopt : std::optional(score)});
    }
  }

  // The reply to a step has the names that are new, each followed by a zero.
  void LearnNames(Worker& worker) {
    for (std::string_view names = worker.process->reply(); !names.empty();) {
      const size_t end = names.find('\0');
      const InfoNumber named = NamedNumber(names.substr(0, end));
      names.remove_prefix(end + 1);
      const auto known = std::ranges::find(numbers_, named.name, &InfoNumber::name);
      worker.places.push_back(known - numbers_.begin());
      if (known == numbers_.end()) numbers_.push_back(named);
    }
  }

  void CollectInfo(int count) {
    for (InfoNumber& number : numbers_) static_cast<InfoFigures&>(number) = {};
    for (int index = 0; index * share_ < count; ++index) {
      LearnNames(workers_[index]);
      auto* figures = reinterpret_cast<InfoFigures*>(memory_.bytes().data() + (index * kInfoBytes));
      for (const size_t place : workers_[index].places)
        numbers_[place] += std::exchange(*figures++, {});
    }
    const auto kept = static_cast<size_t>(tables_.numbers.columns()[0].width);
    for (int slot = 0; kept > 0 && slot < count * agents_; ++slot) {
      double* own = extras_.row<double>(kNumbers, slot);
      for (const size_t place : workers_[slot / agents_ / share_].places) {
        const double value = std::exchange(*own++, NAN);
        if (place < kept) tables_.numbers.row<double>(0, slot)[place] = value;
      }
    }
  }

  int count_;
  int agents_;
  int share_;  // The environments of each worker.
  RewardLedger ledger_;
  MappedFile memory_;
  Table extras_;
  StepTables tables_;
  std::vector<Worker> workers_;
  PythonWorker* busy_ = nullptr;  // The last that Ready found at work.
  std::vector<InfoNumber> numbers_;
  bool starting_ = true;
  bool resetting_ = false;
  int stepping_ = 0;  // Environments in the step under way.
};

}  // namespace

std::unique_ptr<VectorEnvironment> MakeGymVector(const GymRecipe& recipe, const VectorSpec& spec) {
  return std::make_unique<GymVector>(recipe, spec);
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
