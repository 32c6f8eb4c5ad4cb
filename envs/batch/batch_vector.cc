#include "envs/batch/batch_vector.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "common/error.h"
#include "envs/reward_ledger.h"
#include "envs/trained_interface.h"

namespace hogpen {
namespace {

using nlohmann::json;

constexpr const char* kIdentity = "agent_identity";

bool Acts(const SlotStatus& status) {
  return !(status.idle || status.terminated || status.truncated);
}

class BatchVector : public VectorEnvironment {
 public:
  BatchVector(const EnvironmentKind& kind, const VectorSpec& spec, Picture blank,
              std::optional<int> identity, std::unique_ptr<BatchEnvironment> batch)
      : agents_(kind.agents()),
        takes_turns_(kind.takes_turns),
        keeps_last_(spec.keeps_last),
        identity_(identity),
        blank_(std::move(blank)),
        batch_(std::move(batch)),
        tables_(kind, spec),
        randoms_(spec.count, Random(0)),
        statuses_(tables_.transitions.size()),
        ledger_(kind, statuses_.size()),
        events_(statuses_.size()),
        unused_masks_(kind.has_masks && !spec.masks ? statuses_.size() * kind.actions.MaskWidth()
                                                    : 0) {
    if (!batch_) throw RunError("the factory of environments returned null");
    for (int i = 0; i < std::ssize(kind.actions.leaves()); ++i)
      actions_.push_back(tables_.actions.row<std::byte>(i));
    const int arrays = static_cast<int>(kind.observations.leaves().size());
    for (int i = 0; i < arrays; ++i) {
      if (i != identity_) observations_.push_back(tables_.observations.row<std::byte>(i));
    }
    shown_ = {actions_, observations_,
              spec.masks ? tables_.observations.row<uint8_t>(arrays) : unused_masks_.data(),
              statuses_};
  }

  const StepTables& tables() const override { return tables_; }

  void StartReset(StreamKey key) override {
    starting_.clear();
    for (int env = 0; env < std::ssize(randoms_); ++env, ++key.index) {
      randoms_[env] = Random(key);
      starting_.push_back(env);
    }
    tables_.Identify(identity_, agents_);
    Start();
    for (size_t slot = 0; slot < statuses_.size(); ++slot) {
      tables_.transitions[slot] = ledger_.Start(slot, Acts(statuses_[slot]));
    }
  }

  void Step(int count) override {
    if (count == 0) return;
    std::ranges::fill(statuses_, SlotStatus{});
    tables_.Identify(identity_, agents_);
    batch_->Step(count, shown_);
    starting_.clear();
    for (int env = 0; env < count; ++env) {
      const bool over = std::ranges::none_of(SlotsOf(env), Acts);
      if (over) starting_.push_back(env);
      for (int slot = env * agents_; slot < (env + 1) * agents_; ++slot) {
        const SlotStatus& status = statuses_[slot];
        events_[slot] = {.reward = status.reward,
                         .terminated = status.terminated,
                         .truncated = status.truncated,
                         .game_over = over};
        if ((status.truncated || (keeps_last_ && status.terminated)) && !ledger_.has_left(slot))
          tables_.KeepLast(slot);
      }
    }
    if (!starting_.empty()) Start();
    for (int slot = 0; slot < count * agents_; ++slot) {
      events_[slot].acts_next = Acts(statuses_[slot]);
      tables_.transitions[slot] = ledger_.Step(slot, events_[slot]);
      if (takes_turns_ || !ledger_.awaits_turn(slot)) continue;
      throw RunError(
          fmt::format("agent {} is idle, but its episode has not ended; set takes_turns in the "
                      "environment's spec",
                      slot % agents_));
    }
  }

  std::optional<Picture> Draw() override {
    if (blank_.width == 0) return std::nullopt;
    Picture picture = blank_;
    picture.rgb.resize(size_t{3} * picture.width * picture.height);
    batch_->Draw(picture.rgb);
    return picture;
  }

 private:
  std::span<SlotStatus> SlotsOf(int env) {
    return std::span(statuses_).subspan(env * agents_, agents_);
  }

  void Start() {
    seeds_.clear();
    for (const int32_t env : starting_) {
      seeds_.push_back(randoms_[env].Bits());
      std::ranges::fill(SlotsOf(env), SlotStatus{});
    }
    batch_->Reset(starting_, seeds_, shown_);
    for (const int32_t env : starting_) {
      if (std::ranges::any_of(SlotsOf(env), Acts)) continue;
      throw RunError(fmt::format("no agent of environment {} can act after its reset", env));
    }
  }

  int agents_;
  bool takes_turns_;
  bool keeps_last_;
  std::optional<int> identity_;  // The column that says which agent a slot is.
  Picture blank_;
  std::unique_ptr<BatchEnvironment> batch_;
  StepTables tables_;
  std::vector<Random> randoms_;  // Each environment's seeds.
  std::vector<SlotStatus> statuses_;
  RewardLedger ledger_;
  std::vector<SlotEvent> events_;
  std::vector<uint8_t> unused_masks_;
  std::vector<const void*> actions_;
  std::vector<void*> observations_;
  BatchTables shown_;
  std::vector<int32_t> starting_;  // The environments that Start resets, and their seeds.
  std::vector<uint64_t> seeds_;
};

// As envs/gym/worker/agent_spaces.py does. Returns the new column.
int AddIdentity(json& space, const json& agents) {
  if (!space.contains("parts")) {
    space = {{"kind", "Dict"},
             {"keys", json::array({"observation"})},
             {"parts", json::array({space})},
             {"wraps", true}};
  }
  json& parts = space["parts"];
  const auto column =
      std::ranges::count_if(parts, [](const json& part) { return !part.contains("critic_only"); });
  json identity = json::parse(Space::Discrete(std::ssize(agents)).json());
  identity["identity"] = true;
  parts.insert(parts.begin() + column, identity);
  space["keys"].insert(space["keys"].begin() + column, kIdentity);
  space["agents"] = agents;
  return static_cast<int>(column);
}

EnvironmentKind KindFor(const std::string& description, BatchFactory make, bool identifies) {
  const BatchSpaces spaces = SpacesOfBatch(description, identifies);
  const json picture = json::parse(description)["picture"];
  const Picture blank{picture[0], picture[1]};
  EnvironmentKind kind = spaces.kind;
  kind.make = [spaces, blank, make = std::move(make)](const VectorSpec& spec) {
    return std::make_unique<BatchVector>(spaces.kind, spec, blank, spaces.identity,
                                         make(spec.count));
  };
  return kind;
}

}  // namespace

BatchSpaces SpacesOfBatch(const std::string& description, bool identifies) {
  json described = json::parse(description);
  std::optional<int> identity;
  if (identifies) identity = AddIdentity(described["observations"], described["agents"]);
  EnvironmentKind kind{.observations = Space(described["observations"].dump()),
                       .actions = Space(described["actions"].dump()),
                       .has_masks = described["masks"],
                       .steps_per_second = described["steps_per_second"],
                       .agent_names = described["agents"],
                       .takes_turns = described["takes_turns"]};
  kind.sits_out = kind.agents() > 1;
  return {kind, identity};
}

bool ResolveIdentity(const std::string& description, Config& config) {
  const json described = json::parse(description);
  const json keys = described["observations"].value("keys", json::array());
  const bool may = described["agents"].size() > 1 && std::ranges::count(keys, json(kIdentity)) == 0;
  config.agents.identity = may && SettledIdentity(config).value_or(!HasModule(config));
  return *config.agents.identity;
}

EnvironmentKind BatchKind(const std::string& description, BatchFactory make) {
  return KindFor(description, std::move(make), /*identifies=*/false);
}

EnvironmentKind BatchKind(const std::string& description, BatchFactory make, Config& config) {
  return KindFor(description, std::move(make), ResolveIdentity(description, config));
}

}  // namespace hogpen
