#include "envs/gym/gym_vector.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

#include "envs/reward_ledger.h"

namespace hogpen {
namespace {

// Any other request is the number of environments to step.
constexpr int32_t kReset = -1;
constexpr int32_t kDraw = -2;

// As in worker/exchange.py.
constexpr uint8_t kTerminated = 1;
constexpr uint8_t kTruncated = 2;
constexpr uint8_t kGameOver = 4;
constexpr uint8_t kIdle = 8;

// The shared memory has the numbers of the info, a table of these, and then the step's tables.
// It has a row for each slot, and the first seeds are those of the environments.
enum Extra : uint8_t { kSeeds, kRewards, kScores, kEndings };

Columns ExtraColumns() {
  return {{"seeds", ColumnType::kInt32},
          {"rewards", ColumnType::kFloat64},
          {"scores", ColumnType::kFloat64},
          {"endings", ColumnType::kUint8}};
}

constexpr size_t kInfoBytes = InfoNumber::kMost * sizeof(InfoNumber);
static_assert(sizeof(InfoNumber) == 96, "worker/info.py has its layout");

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
        ledgers_(static_cast<size_t>(count_) * agents_),
        memory_(kInfoBytes + Table::Bytes(ExtraColumns(), std::ssize(ledgers_)) +
                StepTables::Bytes(recipe.spaces, spec)),
        extras_(ExtraColumns(), std::ssize(ledgers_), memory_.bytes().data() + kInfoBytes),
        tables_(recipe.spaces, spec, extras_.bytes().data() + extras_.bytes().size()),
        worker_(recipe.launch, Setup(recipe, spec), memory_.file()) {
    worker_.Finish();
  }

  const StepTables& tables() const override { return tables_; }

  void StartReset(StreamKey key) override {
    DrawSeeds(key, extras_.column<int32_t>(kSeeds).first(count_));
    std::ranges::fill(extras_.column<uint8_t>(kEndings), 0);
    worker_.Request(kReset, std::exchange(starting_, false));
    resetting_ = true;
  }

  void Step(int count) override {
    if (count == 0) return;
    std::ranges::fill(extras_.column<uint8_t>(kEndings), 0);
    std::ranges::fill(extras_.column<double>(kScores), NAN);
    for (InfoNumber& number : Numbers()) number = {.name = number.name};
    worker_.Request(count);
    stepping_ = count * agents_;
  }

  bool Ready() override {
    if (!worker_.Ready()) return false;
    if (std::exchange(resetting_, false)) CollectStarts();
    Collect(std::exchange(stepping_, 0));
    return true;
  }

  void Wait() override { worker_.Wait(); }

  std::span<const InfoNumber> info() const override { return Numbers(); }

  std::optional<Picture> Draw() override {
    worker_.Request(kDraw, /*starting=*/true);  // The first picture loads libraries.
    worker_.Finish();
    const std::string_view reply = worker_.reply();
    if (reply.empty()) return std::nullopt;
    Picture picture{.rgb = {reply.begin() + (2 * sizeof(int)), reply.end()}};
    std::memcpy(&picture.width, reply.data(), sizeof(int));
    std::memcpy(&picture.height, reply.data() + sizeof(int), sizeof(int));
    return picture;
  }

 private:
  // Those that the worker has named so far.
  std::span<InfoNumber> Numbers() const {
    auto* const first = reinterpret_cast<InfoNumber*>(memory_.bytes().data());
    return {first, std::find_if(first, first + InfoNumber::kMost,
                                [](const InfoNumber& number) { return number.name[0] == 0; })};
  }

  // Where each column starts in the shared memory.
  std::vector<int64_t> Offsets(const Table& table) const {
    std::vector<int64_t> offsets(table.columns().size());
    for (int i = 0; i < std::ssize(offsets); ++i)
      offsets[i] = table.row<std::byte>(i) - memory_.bytes().data();
    return offsets;
  }

  std::string Setup(const GymRecipe& recipe, const VectorSpec& spec) const {
    nlohmann::json setup = nlohmann::json::parse(recipe.setup);
    setup["count"] = spec.count;
    setup["run_seed"] = spec.key.seed;
    std::vector<int32_t> seeds(spec.count);
    DrawSeeds(spec.key, seeds);
    setup["first_seeds"] = seeds;
    setup["pictures"] = spec.pictures;
    if (!spec.masks) setup["masks"] = nullptr;
    if (spec.gpu_rows != nullptr) {
      setup["gpu_rows"] = {{"handle", spec.gpu_rows->handle},
                           {"places", nlohmann::json::parse(spec.gpu_rows->places)}};
    }
    setup["offsets"] = {{"extras", Offsets(extras_)},
                        {"actions", Offsets(tables_.actions)},
                        {"observations", Offsets(tables_.observations)},
                        {"last_observations", Offsets(tables_.last_observations)}};
    return setup.dump();
  }

  bool Has(int slot, uint8_t flag) const {
    return (*extras_.row<uint8_t>(kEndings, slot) & flag) != 0;
  }

  void CollectStarts() {
    for (int slot = 0; slot < std::ssize(ledgers_); ++slot) {
      tables_.transitions[slot] = ledgers_[slot].Start(!Has(slot, kIdle));
    }
  }

  void Collect(int slots) {
    for (int slot = 0; slot < slots; ++slot) {
      const double score = *extras_.row<double>(kScores, slot);
      tables_.transitions[slot] =
          ledgers_[slot].Step({.reward = *extras_.row<double>(kRewards, slot),
                               .terminated = Has(slot, kTerminated),
                               .truncated = Has(slot, kTruncated),
                               .acts_next = !Has(slot, kIdle),
                               .game_over = Has(slot, kGameOver),
                               .score = std::isnan(score) ? std::nullopt : std::optional(score)});
    }
  }

  int count_;
  int agents_;
  std::vector<RewardLedger> ledgers_;
  MappedFile memory_;
  Table extras_;
  StepTables tables_;
  PythonWorker worker_;
  bool starting_ = true;
  bool resetting_ = false;
  int stepping_ = 0;  // Slots in the step under way.
};

}  // namespace

std::unique_ptr<VectorEnvironment> MakeGymVector(const GymRecipe& recipe, const VectorSpec& spec) {
  return std::make_unique<GymVector>(recipe, spec);
}

}  // namespace hogpen
