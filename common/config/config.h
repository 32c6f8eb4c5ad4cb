// A run's settings as plain values. The initialisers are the defaults, unless the algorithm has its
// own (keys/algorithm_defaults.h). keys/config_keys.cc gives each member its key,
// range and meaning.
//
// An empty optional means "auto" or "none". learner/planning/resolve.h replaces every "auto" that
// has one answer.
#ifndef HOGPEN_COMMON_CONFIG_CONFIG_H_
#define HOGPEN_COMMON_CONFIG_CONFIG_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/config/layer_spec.h"
#include "common/config/model_settings.h"

namespace hogpen {

enum class TaskKind : uint8_t { kBackprop, kInfer, kLearn };
enum class LayoutKind : uint8_t { kProcesses, kThreads, kStreams, kAsync, kServer };
enum class UpdateMode : uint8_t { kHogwild, kLearner, kLockstep, kSync };
enum class EnvironmentDevice : uint8_t { kCpu, kCuda };
enum class ValueNetwork : uint8_t { kShared, kSeparate };
enum class Initialization : uint8_t { kUniform, kOrthogonal };

struct DeviceSetting {
  bool gpu = false;
  int index = 0;
};

// A preset's name, or else a file, or else a layer list.
struct ModelSetting {
  std::string preset;
  std::vector<LayerSpec> layers;
  std::string file;
  std::optional<bool> append_head;  // To a file's model.
};

// What goes to Python is kept as JSON.
struct GymSettings {
  std::string kwargs = "{}";
  std::string wrappers = "[]";
  std::vector<std::string> omit;
  std::optional<std::vector<std::string>> critic_only;
  std::optional<std::vector<std::string>> path;
  std::optional<bool> channels_last;
  std::optional<double> scale;
  std::optional<bool> episodic_life;
};

struct TeamSettings {
  std::string name;
  std::vector<std::string> agents;
  bool frozen = false;
  std::map<std::string, std::string> settings;  // Keys of its own, with values as YAML.
};

struct AgentSettings {
  // Whether this is a run of several teams, and not the part of one that a team has.
  bool has_teams() const { return !policies.empty() && !team; }

  std::vector<TeamSettings> policies;
  std::optional<std::string> team;
  std::optional<bool> identity;
  bool state = false;
};

struct HeaderSettings {
  std::string options = "{}";  // JSON.
};

struct PluginSettings {
  std::string options;
};

struct ActorSettings {
  std::optional<LayoutKind> layout;
  std::optional<int> count;
  std::optional<int> groups;
  std::optional<int> streams;
  std::optional<bool> pin;
};

struct BackpropSettings {
  std::vector<int64_t> input = {1, 24, 24};
  int actions = 3;
  int batch = 5;
  bool update = false;
};

struct InferSettings {
  std::vector<int64_t> input = {4, 84, 84};
  int actions = 6;
  int batch = 60;
  InputType frames = InputType::kUint8;
  bool resident = false;
  std::optional<int> pool_mb;
  int prefetch = 0;
  bool newest_frame = false;
};

struct NormalizeSettings {
  std::optional<bool> observations;
  std::optional<bool> images;
  std::optional<bool> rewards;
  bool advantages = false;
};

enum class Hindsight : uint8_t { kNone, kFuture };

struct ReplaySettings {
  static constexpr int kMostFrames = 1024;

  int64_t size = 1'000'000;
  int batch = 256;
  int64_t start = 1000;
  double updates_per_step = 1;
  int n_step = 1;
  int burn_in = 8;
  double priority = 0;
  double importance = 0.4;
  std::optional<int> stack;
  Hindsight hindsight = Hindsight::kNone;
  bool save = true;
};

struct DemonstrationSettings {
  std::optional<std::string> source;
  std::optional<int64_t> steps;
  std::optional<int64_t> value_steps;
};

struct SelfPlaySettings {
  bool enabled = false;
  double past = 0.5;
  int pool = 20;
  int64_t save_every = 100'000;
  int64_t swap_every = 10'000;
};

// A value at each of some steps. It moves linearly between them.
using Course = std::map<int64_t, double>;

struct LearnSettings {
  static constexpr const char* kDefaultAlgorithm = "ppo";

  ScheduleKind schedule_kind() const {
    return schedule.value_or(decay_steps ? ScheduleKind::kLinear : ScheduleKind::kConstant);
  }
  // Whether all actors take their rollouts together.
  bool in_step() const { return update == UpdateMode::kLockstep || update == UpdateMode::kSync; }

  std::optional<std::string> algorithm = kDefaultAlgorithm;
  // Those of the algorithms' own keys that have been set: see algorithms/algorithm.h.
  std::map<std::string, std::optional<double>> hyperparameters;
  // By key, for those that follow one. The key's own member has the first value.
  std::map<std::string, Course> courses;
  std::optional<std::string> code;
  UpdateMode update = UpdateMode::kHogwild;
  OptimizerSettings optimizer;
  std::optional<double> weight_decay;
  double learning_rate = 1e-3;
  std::optional<ScheduleKind> schedule;
  double desired_kl = 0.01;
  std::optional<int64_t> warmup_steps;
  std::optional<int64_t> decay_steps;
  int envs = 16;
  std::optional<int> total_envs;
  int rollout = 16;
  std::optional<int> sequence;  // Stays empty for a model without state.
  int minibatches = 1;
  int epochs = 1;
  std::optional<bool> overlap;
  Precision precision = Precision::kFloat32;
  std::optional<EnvironmentDevice> env_device;
  double gamma = 0.99;
  double lambda = 0.95;
  double reward_scale = 1.0;
  std::optional<double> reward_clip;
  std::optional<bool> squash_values;
  std::optional<double> max_grad_norm = 10.0;
  std::optional<int64_t> target_every;
  NormalizeSettings normalize;
  std::optional<bool> masks;
  Initialization init = Initialization::kUniform;
  std::optional<ValueNetwork> value_network;
  double log_std = 0;
  std::optional<bool> scale_actions;
  SelfPlaySettings self_play;
  DemonstrationSettings demonstrations;
  ReplaySettings replay;
  double tau = 1;
  std::optional<int> bins;
};

struct EvalEnvironment {
  std::string name;
  std::map<std::string, std::string> settings;  // Keys of an environment, with values as YAML.
};

struct EvalSettings {
  std::optional<int64_t> every = 20'000;
  double growth = 0;
  int episodes = 20;
  int final_episodes = 100;
  int64_t max_steps = 30'000;
  double cpu_share = 0.1;
  int workers = 1;
  std::vector<EvalEnvironment> envs;
  std::string by = "return";
};

struct CheckpointSettings {
  std::optional<double> seconds = 60;
  int keep = 3;
};

struct RestartSettings {
  int limit = 10;
  double seconds = 600;
};

struct StopSettings {
  std::optional<int64_t> steps;
  std::optional<double> seconds;
  std::optional<double> mean_return;
};

struct GpuSettings {
  Pinning pinning = Pinning::kPersistent;
  GpuWait wait = GpuWait::kEvent;
};

struct ServerSettings {
  std::optional<int> max_batch;
  int deadline_us = 100;
};

struct RankSettings {
  double average_seconds = 0.05;
  std::string rendezvous = "env://";
};

// This process's place among the learners of one run. The launcher gives it, not the file.
struct Rank {
  int index = 0;
  int count = 1;
  int local_index = 0;  // These two are among the learners of this host.
  int local_count = 1;
  int sharing_index = 0;  // Among those of them that may run on this one's cores.
  int sharing_count = 1;
};

// The window is in seconds since the actors started.
struct TraceSettings {
  bool enabled = false;
  double after = 0;
  double seconds = 0.2;
};

// In seconds.
struct DeadlineSettings {
  double startup = 300;
  double progress = 120;
  double shutdown = 10;
  double ranks = 30;
};

// How the Python package takes part in a run that it has started. The numbers are descriptors.
struct Caller {
  std::optional<int> socket;  // For its requests: see learner/control.h.
  bool calls = false;         // Whether they may call the environments' methods.
  // If it does the learning: see actors/exchange/caller_batch.h. And the numbers of info that it
  // wants.
  std::optional<int> batch;
  std::vector<std::string> info;
};

struct Config {
  int format = 2;
  TaskKind task = TaskKind::kLearn;
  std::string env;
  GymSettings gym;
  AgentSettings agents;
  HeaderSettings header;
  PluginSettings plugin;
  std::optional<ModelSetting> model;
  EncoderSettings encoders;
  std::optional<std::string> weights;
  std::optional<DeviceSetting> device;
  std::optional<EngineKind> engine;
  std::optional<Precision> precision = Precision::kFloat32;
  int64_t seed = 42;
  ActorSettings actors;
  BackpropSettings backprop;
  InferSettings infer;
  LearnSettings learn;
  EvalSettings eval;
  StopSettings stop;
  CheckpointSettings checkpoint;
  bool tensorboard = true;
  RestartSettings restarts;
  GpuSettings gpu;
  ServerSettings server;
  RankSettings ranks;
  TraceSettings trace;
  DeadlineSettings deadlines;
  double report_seconds = 2;

  Rank rank;
  Caller caller;
  bool only_checks =
      false;  // Whether this is for `hogpen check`, which may look further than a run.
  // In place of `seed`, for runs whose final evaluations must play the same episodes.
  std::optional<int64_t> final_seed;
  // As in the EnvironmentKind, once that is known.
  int agents_per_env = 1;
  bool sits_out = false;
  bool simulates_on_gpu = false;
  bool steps_natively = false;  // Whether it has a `native`.
  // The files of weights that a resumed or scored run may start from, the preferred one first.
  std::vector<std::string> trained;
  // Of a run of several teams that is resumed: its folder.
  std::optional<std::string> resumed_teams;
  // For one of eval.envs: the tree of the observations that are trained on, as JSON.
  std::string observed_as;
  // Whether presets get more padding where they need it. Not for weights that were trained without.
  bool pads_presets = true;

  // For messages: the file, and where each key that was given came from ("run.yaml:7").
  std::string source = "configuration";
  std::map<std::string, std::string> origins;
  // Once it is resolved: what the keys that were given had been before, as YAML.
  std::map<std::string, std::string> given;
  // The keys that have what an earlier launch of the run chose.
  std::set<std::string> kept;

  // `path` made absolute: from the caller's folder, or from the file's if it exists only there.
  std::string Locate(const std::string& path) const;

  // Whether `key` was given on the command line, and not only in the file.
  bool Overridden(const std::string& key) const;

  // Whether `key` was given or kept, and so takes no default.
  bool Settled(const std::string& key) const { return origins.contains(key) || kept.contains(key); }

  // Throws UsageError with `problem`, pointing at where `key` was set.
  [[noreturn]] void Refuse(const std::string& key, const std::string& problem) const;
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CONFIG_CONFIG_H_
