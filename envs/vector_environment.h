// Several environments of one kind, which step together from a table of actions into a table of
// observations, and restart by themselves. One thread uses a vector at a time.
//
// The tables have a row for each slot, which is one agent of one environment. An environment's
// slots lie together. The step that ends a game already shows the next one's start.
//
// Under EnvironmentKind::sits_out a slot may sit steps out: an agent waits for its turn, has left
// or has yet to join. The outcome of its action then comes when it is next asked to act, or ends.
#ifndef HOGPEN_ENVS_VECTOR_ENVIRONMENT_H_
#define HOGPEN_ENVS_VECTOR_ENVIRONMENT_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/info_figures.h"
#include "common/pending.h"
#include "common/random.h"
#include "common/relabel.h"
#include "common/spaces/space.h"
#include "common/spaces/table.h"
#include "envs/outcome.h"

namespace hogpen {

struct Transition {
  Outcome outcome;
  // The sum of a whole game's rewards, at its last step, for each agent that took part. A game is
  // one episode, unless each of its lives is one, or the agent leaves and joins again.
  std::optional<double> score;
  // At any step of a game whose score is not the sum of these rewards: its score until now.
  std::optional<double> score_so_far;
  bool pending = false;  // There is no outcome: it comes later, or there was no action.
  // It sits the next step out: its observation means nothing, and its action is ignored. A reset
  // writes this too.
  bool idle = false;
};

// One of an environment's own numbers, summed over the environments of a step.
struct InfoNumber : InfoFigures {
  static constexpr int kMost = 256;  // Names that a vector reports.

  std::array<char, 256> name{};  // Ends in a zero.
};

struct Picture {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> rgb;  // Row by row from the top, three bytes to a pixel.
};

// The memory of a GPU that takes a vector's observations, and then its last ones, as a model's
// rows.
struct GpuRows {
  std::array<std::byte, 64> handle{};  // For CUDA IPC.
  std::string places;                  // From ObservationEncoder.
};

struct VectorSpec {
  int count = 1;  // Of environments.
  // Of an evaluation's: how many training has, as code that was compiled for those may serve it.
  int training_count = 0;
  bool pictures = false;
  bool masks = false;  // Needs EnvironmentKind::has_masks.
  // Needs EnvironmentKind::has_goals. An episode that terminates then has a last observation too.
  bool hindsight = false;
  bool keeps_last = false;  // So it does with this.
  int numbers = 0;  // The columns of StepTables::numbers: 0, or from EnvironmentKind::most_numbers.
  // For what environments draw while they are made: environment i has i added to the index.
  StreamKey key{};
  // Needs EnvironmentKind::gpu, and is read only while the vector is made. The memory outlives the
  // vector, whose tables then have no observations.
  const GpuRows* gpu_rows = nullptr;
};

struct EnvironmentKind;
struct GymRecipe;
struct NativeEnvironment;

// All that a vector and its caller hand each other, with a row for each slot.
struct StepTables {
  static size_t Bytes(const EnvironmentKind& kind, const VectorSpec& spec);

  // `storage` has Bytes() and outlives the tables. Without it they have their own.
  StepTables(const EnvironmentKind& kind, const VectorSpec& spec, std::byte* storage = nullptr);

  // A flag for each value of each of the action space's choices; null without VectorSpec::masks.
  static const uint8_t* Mask(const Table& observations, int64_t row) {
    const int last = static_cast<int>(observations.columns().size()) - 1;
    return observations.columns()[last].width > 0 ? observations.row<uint8_t>(last, row) : nullptr;
  }

  // Tells each slot which of its environment's agents it is, if there is such a column.
  void Identify(std::optional<int> column, int agents) const;
  // Makes the slot's observation and mask its last ones.
  void KeepLast(int slot) const;

  std::vector<std::byte> own_memory;
  std::span<std::byte> bytes;  // All that follows.
  Table actions;
  Table observations;  // The space's columns, and then the mask.
  // The same, for the last observation of an episode that was truncated. Other rows mean nothing.
  Table last_observations;
  // One column, with the slot's value of each of the vector's info() at the last step, or NaN.
  Table numbers;
  std::span<Transition> transitions;
};

// It is Ready() unless a reset or a step is under way, and only then are its tables the caller's.
// An environment's failure is thrown as RunError by whichever call meets it, Ready and Wait
// included.
class VectorEnvironment : public Pending {
 public:
  // The same for as long as the vector lives.
  virtual const StepTables& tables() const = 0;

  // Starts a new game in every environment. What follows in environment i depends only on its
  // actions and on `key`, with i added to its index. It may be called again, while Ready().
  virtual void StartReset(StreamKey key) = 0;

  // The same, and blocks until Ready().
  void Reset(StreamKey key) {
    StartReset(key);
    Finish();
  }

  // Starts a step of the first `count` environments, with all their slots. After a step of fewer
  // than all, Reset.
  virtual void Step(int count) = 0;

  // Of the last step, while Ready(). A name keeps its place for as long as the vector lives.
  virtual std::span<const InfoNumber> info() const { return {}; }

  // While Ready(), and it blocks. Calls a method of every environment, as JSON that has its name as
  // "call" and its pickled "arguments". Returns why that failed, if it did.
  static constexpr size_t kMostCallBytes = 1 << 20;
  virtual std::string Call(std::string_view /*call*/) {
    return "only an environment in Python has methods to call";
  }

  // Whether a teacher took the last step, and has left its own actions in the tables.
  virtual bool taught() const { return false; }

  // With VectorSpec::hindsight, of the last step: Relabel::kPerStep for each slot.
  virtual std::span<const Relabel> relabels() const { return {}; }

  // The first environment as it is now, while Ready(). Needs VectorSpec::pictures. Empty if the
  // environment cannot draw itself.
  virtual std::optional<Picture> Draw() { return std::nullopt; }
};

// Environments whose agents are in teams, each with tables of its own. As a plain vector it shows
// the first team.
class TeamVector : public VectorEnvironment {
 public:
  virtual const StepTables& tables_of(int team) const = 0;
  virtual std::span<const InfoNumber> info_of(int team) const = 0;

  const StepTables& tables() const final { return tables_of(0); }
  std::span<const InfoNumber> info() const final { return info_of(0); }
};

// Any thread of any process that has inherited it may call `make`, which blocks until the vector
// can be reset. The vector may die with that thread.
struct EnvironmentKind {
  int agents() const { return agent_names.empty() ? 1 : static_cast<int>(agent_names.size()); }

  // For StepTables::numbers: how many there may be, and the names of those that a vector has so
  // far.
  int most_numbers() const;
  void LearnNames(const VectorEnvironment& vector, std::vector<std::string>& names) const;

  Space observations;
  Space actions;
  std::function<std::unique_ptr<VectorEnvironment>(const VectorSpec&)> make;
  // With learn.demonstrations: makes a vector in which the teacher acts, as one of so many
  // environments in the run. If that is a dataset, these are its steps.
  std::function<std::unique_ptr<VectorEnvironment>(const VectorSpec&, int64_t all)> make_taught;
  int64_t recorded_steps = 0;
  bool has_masks = false;           // Whether it can say which actions are legal.
  double steps_per_second = 30;     // For showing it to people.
  bool foreign = false;             // Its vectors run a user's library in the caller's process.
  bool built_in = false;            // Otherwise its copies in one process may not be independent.
  std::vector<std::string> notes;   // What the user should know before a run.
  std::optional<double> solved_at;  // The mean return at which its authors call it solved.
  std::optional<int> time_limit;    // The most steps of an episode, if it says.
  // Null unless it is a header or a compiled class: see envs/native/native_environment.h.
  std::shared_ptr<const NativeEnvironment> native;
  std::shared_ptr<const GymRecipe> recipe;               // Null unless it is in Python.
  std::optional<std::vector<std::string>> number_names;  // Of info(), if they are known ahead.
  std::optional<int> gpu;      // The one that its observations are on, if it is a simulator there.
  bool stacks_frames = false;  // Whether an observation's first axis is its last few frames.
  bool emulated = false;       // Whether it is one of the Arcade Learning Environment's games.
  bool faint_images = false;   // Whether its pixels look like small codes, and not like colours.
  bool has_goals = false;      // Whether learn.replay.hindsight is set, and it has been found fit.
  std::vector<std::string> agent_names;  // Empty for an environment of one agent.
  bool sits_out = false;                 // With several agents, unless all act at each step.
  bool takes_turns = false;  // Whether a slot may sit out between an action and its end.
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_VECTOR_ENVIRONMENT_H_
