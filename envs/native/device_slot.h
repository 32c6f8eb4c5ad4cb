// One environment as a thread of a GPU steps it: from a policy's draws, through its Rules, to the
// rows that a model is fed. device_environment.cc writes its Spaces for each run.
#ifndef HOGPEN_ENVS_NATIVE_DEVICE_SLOT_H_
#define HOGPEN_ENVS_NATIVE_DEVICE_SLOT_H_

#include <cstddef>
#include <cstdint>

#include "common/any_device.h"
#include "common/chance.h"
#include "common/info_figures.h"
#include "common/spaces/bounds.h"
#include "envs/native/rules.h"
#include "models/interface/encoded_run.h"

namespace hogpen {

// Faults that are not the rules' own.
enum SlotFault : int8_t { kOutsideItsSpace = -1, kNoLegalAction = -2 };

// Where the rules write one leaf of an observation.
struct LeafPlace {
  // In the model's row, if that takes it as it is. Otherwise in memory of the step's own.
  bool in_row = false;
  int64_t offset = 0;
};

// Consecutive entries of an action's leaf that are alike.
struct DecodedRun {
  HOGPEN_ANY_DEVICE void Decode(const int32_t* chosen, const float* drawn, void* leaf) const {
    for (int i = 0; i < count; ++i) {
      if (options > 0) {
        static_cast<int64_t*>(leaf)[first + i] = start + chosen[draw + i];
      } else {
        static_cast<float*>(leaf)[first + i] = ToBounds(drawn[draw + i], low, high, scaled);
      }
    }
  }

  int64_t offset = 0;  // These two are the leaf's, in the bytes of one agent's action.
  int64_t bytes = 0;
  int first = 0;  // In the leaf.
  int count = 0;
  int draw = 0;         // Of the first entry, among a policy's choices or else its sample.
  int64_t flag = 0;     // The same, in a mask.
  int64_t options = 0;  // 0 for a Box.
  int64_t start = 0;
  float low = 0;
  float high = 0;
  bool scaled = false;
};

// Each of the first four is the first agent's. The others' follow.
struct ModelRows {
  std::byte* observation = nullptr;
  std::byte* last_observation = nullptr;  // The last two are written if an episode is cut short.
  uint8_t* mask = nullptr;
  uint8_t* last_mask = nullptr;
  int64_t row_bytes = 0;
  std::byte* scratch = nullptr;  // The slot's own, which starts as zeros.
  const void* constants = nullptr;
};

// All agents act at each step, and their episodes end alike.
template <typename Rules, typename State, typename Spaces>
struct DeviceSlotOf {
  using Rows = ModelRows;
  using Value = Spaces::Value;  // A row of observations is so many of these.
  static constexpr int64_t kValues = Spaces::kValues;
  static constexpr int kAgents = Rules::kAgents;
  static constexpr int kMaskBytes = Spaces::kMaskBytes;
  // Those of its info, and then of some agents' returns.
  static constexpr int kFigures = Spaces::kNumbers + Spaces::kReturns;

  struct Stepped {
    int fault = 0;
    Outcome outcomes[kAgents];
  };

  // Returns a fault, or 0.
  HOGPEN_ANY_DEVICE int Start(const Rows& to) {
    alignas(8) std::byte own[Spaces::kOnStack ? kAgents * Spaces::kLeafBytes + 1 : 1];
    void* leaves[kAgents * Spaces::kLeaves];
    Place(to, own, leaves);
    const int fault =
        StartGame(Rules{to.constants}, &state, chance, {.observation = leaves, .mask = to.mask});
    return fault != 0 ? fault : Show(leaves, to);
  }

  // `chosen` and `drawn` have all agents' draws, end to end.
  HOGPEN_ANY_DEVICE Stepped Step(const int32_t* chosen, const float* drawn, const Rows& to,
                                 InfoFigures* figures) {
    alignas(8) std::byte own[Spaces::kOnStack ? kAgents * Spaces::kLeafBytes + 1 : 1];
    void* leaves[kAgents * Spaces::kLeaves];
    Place(to, own, leaves);
    alignas(8) std::byte actions[kAgents * Spaces::kActionBytes];
    const void* action[Spaces::kActionLeaves];
    Spaces::EachActionRun([&](int leaf, const DecodedRun& run) {
      action[leaf] = actions + (kAgents * run.offset);
      for (int agent = 0; agent < kAgents; ++agent) {
        run.Decode(chosen + (agent * Spaces::kChoices), drawn + (agent * Spaces::kDraws),
                   actions + (kAgents * run.offset) + (agent * run.bytes));
      }
    });
    Stepped stepped;
    double info[Spaces::kNumbers + 1];
    const int fault = StepGame(Rules{to.constants}, &state, chance,
                               {action, leaves, to.mask, info, stepped.outcomes},
                               /*any_end=*/false, [&](int agent) {
                                 if (!KeepLast(leaves, agent, to)) stepped.fault = kOutsideItsSpace;
                               });
    if (stepped.fault == 0) stepped.fault = fault != 0 ? fault : Show(leaves, to);
    if (stepped.fault == 0) Tally(info, stepped, reinterpret_cast<double*>(to.scratch), figures);
    return stepped;
  }

  State state;
  Chance chance;

 private:
  HOGPEN_ANY_DEVICE static void Place(const Rows& to, std::byte* own, void** leaves) {
    if constexpr (!Spaces::kOnStack) own = to.scratch + (sizeof(double) * Spaces::kReturns);
    for (int agent = 0; agent < kAgents; ++agent) {
      Spaces::EachLeaf([&](int leaf, const LeafPlace& place) {
        leaves[(agent * Spaces::kLeaves) + leaf] =
            (place.in_row ? to.observation + (agent * to.row_bytes)
                          : own + (agent * Spaces::kLeafBytes)) +
            place.offset;
      });
    }
  }

  // False if the observation is outside its space. `placed` says that this is the row which the
  // rules have written some leaves to.
  HOGPEN_ANY_DEVICE static bool Encode(void* const* leaves, int agent, std::byte* row,
                                       bool placed) {
    bool within = true;
    const int64_t identity = agent;
    Spaces::EachObservationRun([&](int leaf, const EncodedRun& run) {
      const void* const from = leaf < 0 ? &identity : leaves[(agent * Spaces::kLeaves) + leaf];
      within &= run.Accepts(from);
      if (within && !(placed && run.copies())) run.Encode(from, row);
    });
    return within;
  }

  // As StepTables::KeepLast.
  HOGPEN_ANY_DEVICE static bool KeepLast(void* const* leaves, int agent, const Rows& to) {
    const uint8_t* const mask = to.mask + (agent * kMaskBytes);
    const bool any = AnyOf(mask, kMaskBytes);
    for (int i = 0; Spaces::kMasked && i < kMaskBytes; ++i)
      to.last_mask[(agent * kMaskBytes) + i] = any ? mask[i] : 1;
    return Encode(leaves, agent, to.last_observation + (agent * to.row_bytes), /*placed=*/false);
  }

  // As RequireValidObservations, and then as the model takes them.
  HOGPEN_ANY_DEVICE static int Show(void* const* leaves, const Rows& to) {
    int fault = 0;
    for (int agent = 0; agent < kAgents; ++agent) {
      if (!Encode(leaves, agent, to.observation + (agent * to.row_bytes), /*placed=*/true))
        fault = kOutsideItsSpace;
      Spaces::EachActionRun([&](int /*leaf*/, const DecodedRun& run) {
        for (int i = 0; Spaces::kMasked && run.options > 0 && i < run.count; ++i) {
          uint8_t* const flags = to.mask + (agent * kMaskBytes) + run.flag + (i * run.options);
          if (AnyOf(flags, run.options)) continue;
          *flags = 1;
          if (Spaces::kOneChoice) fault = kNoLegalAction;
        }
      });
    }
    return fault;
  }

  HOGPEN_ANY_DEVICE static bool AnyOf(const uint8_t* flags, int64_t count) {
    unsigned any = 0;
    for (int64_t i = 0; i < count; ++i) any |= flags[i];
    return any != 0;
  }

  // `scores` are those of the game under way.
  HOGPEN_ANY_DEVICE static void Tally(const double* info, const Stepped& stepped, double* scores,
                                      InfoFigures* figures) {
    const bool ended = stepped.outcomes[0].ended();
    for (int i = 0; i < Spaces::kNumbers; ++i) figures[i].Add(info[i], ended);
    for (int agent = 0; agent < Spaces::kReturns; ++agent) {
      scores[agent] += stepped.outcomes[agent].reward;
      if (!ended) continue;
      figures[Spaces::kNumbers + agent].AddFinal(scores[agent]);
      scores[agent] = 0;
    }
  }
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_NATIVE_DEVICE_SLOT_H_
