#include "envs/native/native_vector.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "common/error.h"
#include "envs/info_name.h"
#include "envs/native/native_environment.h"
#include "envs/reward_ledger.h"

namespace hogpen {
namespace {

class NativeVector : public VectorEnvironment {
 public:
  NativeVector(const EnvironmentKind& kind, const VectorSpec& spec, const BatchFunctions& functions,
               Painter paint)
      : native_(kind.native),
        functions_(functions),
        paint_(std::move(paint)),
        agents_(kind.agents()),
        tables_(kind, spec),
        states_(spec.count * native_->state_bytes),
        chances_(spec.count),
        outcomes_(tables_.transitions.size()),
        statuses_(outcomes_.size()),
        scores_(outcomes_.size()),
        values_(spec.count * native_->info.size()) {
    if (kind.takes_turns) ledger_.emplace(kind, outcomes_.size());
    for (const std::string& name : native_->info) numbers_.push_back(NamedNumber(name));
    const auto leaves = static_cast<int>(kind.observations.leaves().size());
    const int64_t mask_bytes = kind.has_masks ? kind.actions.MaskWidth() : 0;
    if (!spec.masks) unused_masks_.resize(outcomes_.size() * mask_bytes);
    for (int slot = 0; slot < std::ssize(outcomes_); ++slot) {
      for (int leaf = 0; slot % agents_ == 0 && leaf < std::ssize(kind.actions.leaves()); ++leaf)
        actions_.push_back(tables_.actions.row<std::byte>(leaf, slot));
      for (int leaf = 0; leaf < leaves; ++leaf) {
        if (leaf != native_->identity)
          observations_.push_back(tables_.observations.row<std::byte>(leaf, slot));
      }
    }
    rows_ = {
        .first = {actions_.data(), observations_.data(),
                  spec.masks ? tables_.observations.row<uint8_t>(leaves) : unused_masks_.data(),
                  values_.data(), outcomes_.data(), statuses_.data()},
        .action_leaves = std::ssize(kind.actions.leaves()),
        .observation_leaves = leaves - (native_->identity ? 1 : 0),
        .mask_bytes = mask_bytes,
        .numbers = std::ssize(numbers_),
        .states = states_.data(),
        .state_bytes = native_->state_bytes,
        .chances = chances_.data(),
        .keep_last = [](void* own, int slot) { static_cast<NativeVector*>(own)->Keep(slot); },
        .owner = this};
  }

  const StepTables& tables() const override { return tables_; }

  void StartReset(StreamKey key) override {
    const auto count = static_cast<int>(chances_.size());
    for (int env = 0; env < count; ++env, ++key.index) {
      chances_[env] = Random(key);
      std::ranges::copy(native_->first_state, states_.begin() + (env * native_->state_bytes));
    }
    std::ranges::fill(scores_, 0);
    Run(functions_.start, count);
    for (size_t slot = 0; slot < statuses_.size(); ++slot) {
      tables_.transitions[slot] =
          ledger_ ? ledger_->Start(slot, statuses_[slot].acts_next) : Transition();
    }
  }

  void Step(int count) override {
    Run(functions_.step, count);
    ledger_ ? CreditTurns(count * agents_) : Credit(count * agents_);
    for (size_t nth = 0; nth < numbers_.size(); ++nth) {
      InfoFigures figures;
      for (int env = 0; env < count; ++env) {
        const int slot = env * agents_;
        figures.Add(values_[(env * numbers_.size()) + nth],
                    ledger_ ? statuses_[slot].game_over : outcomes_[slot].ended());
      }
      static_cast<InfoFigures&>(numbers_[nth]) = figures;
    }
    const int64_t kept = tables_.numbers.columns()[0].width;
    for (int slot = 0; kept > 0 && slot < count * agents_; ++slot)
      std::copy_n(&values_[slot / agents_ * numbers_.size()], kept,
                  tables_.numbers.row<double>(0, slot));
  }

  std::span<const InfoNumber> info() const override { return numbers_; }

  std::optional<Picture> Draw() override {
    return paint_ ? paint_(std::span(states_).first(native_->state_bytes)) : std::nullopt;
  }

 private:
  void Run(decltype(BatchFunctions::step) function, int count) const {
    tables_.Identify(native_->identity, agents_);
    if (const int fault = function(functions_.rules, rows_, count))
      throw RunError(native_->faults.at(fault - 1));
    for (int env = 0; ledger_ && env < count; ++env) {
      const auto own = std::span(statuses_).subspan(env * agents_, agents_);
      if (std::ranges::any_of(own, &AgentStatus::acts_next)) continue;
      throw RunError(fmt::format("no agent of environment {} can act after its reset", env));
    }
  }

  void Keep(int slot) const {
    if (!ledger_ || !ledger_->has_left(slot)) tables_.KeepLast(slot);
  }

  void Credit(int slots) {
    for (int slot = 0; slot < slots; ++slot) {
      scores_[slot] += outcomes_[slot].reward;
      tables_.transitions[slot] = {outcomes_[slot]};
      if (outcomes_[slot].ended())
        tables_.transitions[slot].score = std::exchange(scores_[slot], 0);
    }
  }

  void CreditTurns(int slots) {
    for (int slot = 0; slot < slots; ++slot) {
      const auto [reward, terminated, truncated] = outcomes_[slot];
      const auto [acts_next, game_over] = statuses_[slot];
      tables_.transitions[slot] =
          ledger_->Step(slot, {reward, terminated, truncated, acts_next, game_over});
    }
  }

  std::shared_ptr<const NativeEnvironment> native_;
  BatchFunctions functions_;
  Painter paint_;
  int agents_;
  StepTables tables_;
  std::vector<std::byte> states_;
  std::vector<Chance> chances_;
  std::vector<Outcome> outcomes_;
  std::vector<AgentStatus> statuses_;
  // The first has the games under way, unless agents take turns.
  std::vector<double> scores_;
  std::optional<RewardLedger> ledger_;
  std::vector<double> values_;  // Each environment's numbers at the last step.
  std::vector<InfoNumber> numbers_;
  std::vector<uint8_t> unused_masks_;
  std::vector<const void*> actions_;
  std::vector<void*> observations_;
  BatchRows rows_;
};

}  // namespace

std::unique_ptr<VectorEnvironment> MakeNativeVector(const EnvironmentKind& kind,
                                                    const VectorSpec& spec,
                                                    const BatchFunctions& functions,
                                                    Painter paint) {
  return std::make_unique<NativeVector>(kind, spec, functions, std::move(paint));
}

}  // namespace hogpen
