// Many environments in C++ that step in one call, with any spaces, masks and several agents.
// docs/plugins.md has the rules. It needs only the standard library's headers.
//
// A slot is one agent of one environment: agent a of environment e has slot e * agents + a.
#ifndef HOGPEN_ENVS_BATCH_BATCH_ENVIRONMENT_H_
#define HOGPEN_ENVS_BATCH_BATCH_ENVIRONMENT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace hogpen {

// One array of an observation or an action. Several make a Dict.
struct ArraySpec {
  enum class Kind : uint8_t {
    kFloats,    // A Box of float.
    kBytes,     // A Box of uint8_t, for observations.
    kDiscrete,  // int64_t. Entry i is from 0 to below sizes[i].
    kFlags,     // int64_t, each 0 or 1.
  };

  std::string name;  // It may be empty if there is no other.
  Kind kind = Kind::kFloats;
  // Up to 4 sizes; an image has its channels first. kDiscrete has `sizes` instead.
  std::vector<int64_t> shape;
  std::vector<int64_t> sizes;
  // For an action of kFloats: a bound for each value, which may be infinite. Empty: -1 and 1.
  std::vector<float> low;
  std::vector<float> high;
  // For an observation: the model sees each value times `scale`. Only a critic sees
  // those that are `critic_only`, which come last.
  float scale = 1;
  bool critic_only = false;
};

struct BatchSpec {
  std::vector<ArraySpec> observations;
  std::vector<ArraySpec> actions;
  std::vector<std::string> agents;  // Their names. Empty for one agent.
  bool masks = false;
  bool takes_turns =
      false;              // Whether an agent may be idle between an action and its episode's end.
  int picture_width = 0;  // With none, Draw is not called.
  int picture_height = 0;
  double steps_per_second = 30;  // The pace of a recording.
};

// It arrives as zeros. An environment's game is over when none of its slots will act.
struct SlotStatus {
  float reward = 0;         // It is credited to the agent's last action.
  bool terminated = false;  // Its episode ended: nothing follows. Wins if both are set.
  bool truncated = false;   // A time limit cut its episode short.
  bool idle = false;        // It will not act in the next step. Either of the two above implies it.
};

// Each has a row for each slot.
struct BatchTables {
  std::span<const void* const> actions;  // One for each array. An idle slot's mean nothing.
  std::span<void* const> observations;   // To write for each slot that will act, or is truncated.
  uint8_t* masks = nullptr;  // The same: a flag for each value of each discrete entry, 1 if legal.
  std::span<SlotStatus> slots;
};

// One thread uses an instance at a time. An exception counts as a crash of its actor.
class BatchEnvironment {
 public:
  BatchEnvironment() = default;
  BatchEnvironment(const BatchEnvironment&) = delete;
  BatchEnvironment& operator=(const BatchEnvironment&) = delete;
  virtual ~BatchEnvironment() = default;

  // Starts a game in each of `envs`, all of whose chance should come from its seed. It leaves the
  // other environments' rows alone.
  virtual void Reset(std::span<const int32_t> envs, std::span<const uint64_t> seeds,
                     const BatchTables& tables) = 0;
  // Steps the first `count` environments.
  virtual void Step(int count, const BatchTables& tables) = 0;
  // Paints the first environment on black: row by row from the top, three bytes to a pixel.
  virtual void Draw(std::span<uint8_t> /*rgb*/) const {}
};

// Makes a batch of `count` environments. Several threads may call it at once.
using BatchFactory = std::function<std::unique_ptr<BatchEnvironment>(int count)>;

}  // namespace hogpen

#endif  // HOGPEN_ENVS_BATCH_BATCH_ENVIRONMENT_H_
