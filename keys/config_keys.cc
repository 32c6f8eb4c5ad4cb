#include "keys/config_keys.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>
#include <utility>

#include "algorithms/registry.h"
#include "common/config/env_prefixes.h"
#include "keys/config_types.h"
#include "keys/course_keys.h"
#include "keys/eval_envs.h"
#include "keys/model_types.h"
#include "keys/team_keys.h"

namespace hogpen {
namespace {

constexpr int kMaxRows = 65'536;

bool Always(const Config& /*config*/) { return true; }
bool Backprop(const Config& config) { return config.task == TaskKind::kBackprop; }
bool Infer(const Config& config) { return config.task == TaskKind::kInfer; }
bool Learn(const Config& config) { return config.task == TaskKind::kLearn; }
bool Gym(const Config& config) { return Learn(config) && IsPythonEnv(config.env); }
bool PettingZoo(const Config& config) {
  return Gym(config) &&
         (config.agents_per_env > 1 || LowerCase(config.env).starts_with("pettingzoo:") ||
          config.agents.identity == true || config.agents.state || !config.agents.policies.empty());
}
bool SeveralAgents(const Config& config) {
  return PettingZoo(config) || (Learn(config) && config.agents_per_env > 1);
}
bool SelfPlay(const Config& config) { return Learn(config) && config.learn.self_play.enabled; }
bool MaySelfPlay(const Config& config) {
  return SelfPlay(config) || (Learn(config) && config.agents_per_env == 2) ||
         (Gym(config) && !config.agents.policies.empty());
}
bool HasStateValue(const Config& config) {
  return Learn(config) && AlgorithmOf(config.learn).actions == Algorithm::kAny;
}
bool OnPolicy(const Config& config) { return Learn(config) && !Replays(config); }
bool Taught(const Config& config) {
  return Learn(config) && config.learn.demonstrations.source.has_value();
}
bool Clones(const Config& config) { return Taught(config) && !Replays(config); }
bool Squashed(const Config& config) { return Learn(config) && config.learn.squash_values == true; }
bool MayActContinuously(const Config& config) {
  return Learn(config) && AlgorithmOf(config.learn).actions != Algorithm::kOneChoice;
}
bool CountsByActor(const Config& config) { return Learn(config) && !config.learn.total_envs; }
bool InHeader(const Config& config) {
  return Learn(config) && LowerCase(config.env).starts_with("source:");
}
bool Plugged(const Config& config) {
  return Learn(config) && LowerCase(config.env).starts_with("plugin:");
}
bool Updating(const Config& config) {
  return Learn(config) || (Backprop(config) && config.backprop.update);
}
bool Sequenced(const Config& config) { return Learn(config) && config.learn.sequence; }
bool BurnsIn(const Config& config) { return Replays(config) && config.learn.sequence; }
bool WithMuon(const Config& config) {
  return Updating(config) && config.learn.optimizer.kind == OptimizerKind::kMuon;
}
bool Adaptive(const Config& config) {
  return Learn(config) && config.learn.schedule == ScheduleKind::kAdaptiveKl;
}
bool Ranked(const Config& config) { return config.rank.count > 1; }
bool OnGpu(const Config& config) { return !config.device || config.device->gpu; }
bool Served(const Config& config) { return config.actors.layout == LayoutKind::kServer; }
bool Pooled(const Config& config) {
  return Served(config) || config.actors.layout == LayoutKind::kAsync;
}

class KeyList {
 public:
  // The keys added from here on matter only where `applies` holds. `needs` is as in Key.
  void For(std::function<bool(const Config&)> applies, const char* needs = "") {
    applies_ = std::move(applies);
    needs_ = needs;
  }

  // `member` gives a reference to the value in a Config.
  template <typename Member, typename T>
  Key& Add(const char* path, Member member, const ValueType<T>& type, const char* help) {
    return keys_.emplace_back(Key{
        .path = path,
        .accepts = type.accepts,
        .help = help,
        .schema = type.schema,
        .applies = applies_,
        .needs = needs_,
        .read = [=](Config& config, const YamlValue& value) { member(config) = type.read(value); },
        .write =
            [=](const Config& config) {
              Config copy = config;  // `member` takes one that it could change.
              return type.write(member(copy));
            }});
  }

  std::vector<Key> Take() { return std::move(keys_); }

 private:
  std::function<bool(const Config&)> applies_ = Always;
  const char* needs_ = "";
  std::vector<Key> keys_;
};

#define HOGPEN_MEMBER(member) (+[](Config& config) -> auto& { return config.member; })
// For the usual case, in which the key is spelled like the member.
#define HOGPEN_KEY(member) #member, HOGPEN_MEMBER(member)

void AddGeneralKeys(KeyList& keys) {
  keys.For(Always);
  keys.Add(HOGPEN_KEY(format), Int(1, 2), "The version of the configuration format.");
  keys.Add(HOGPEN_KEY(task), Choice<TaskKind>(), "What the actors do.").required = true;
  keys.For(Learn);
  keys.Add(HOGPEN_KEY(env),
           Text("catch, cartpole, cartpole_positions, pendulum, bricks, gym:ID, "
                "pettingzoo:MODULE, envpool:ID, gymnax:ID, playground:NAME, source:FILE, "
                "plugin:PATH"),
           "The environment to learn.")
      .required = true;
  keys.For(InHeader);
  keys.Add(HOGPEN_KEY(header.options), KeywordArguments(),
           "Numbers and flags by name, which the header reads with hogpen::Option.");
  keys.For(Plugged);
  keys.Add(HOGPEN_KEY(plugin.options), Text("text"), "Handed to the plugin's hogpen_create.");
  keys.For(Always);
  keys.Add(HOGPEN_KEY(model), Or("auto", ModelLayers()),
           "The layers before the output head, or the file of a PyTorch module. auto: for vectors "
           "and tables mlp, or mlp_tanh with ppo, mlp_wide with td3, and with sac residual on a "
           "GPU and residual_small on a CPU; atari for images of 64x64 or more, or residual_conv "
           "with dqn on a GPU; small_conv from 16x16, else tiny_conv.");
  keys.For(Learn);
  keys.Add(HOGPEN_KEY(encoders), Encoders(),
           "Layers for parts of a Dict or Tuple observation, whose results the model gets joined. "
           "An image that is not named gets the preset for its size, and any other part none.");
  keys.For(Always);
  keys.Add(HOGPEN_KEY(weights), Or("none", Text("a path")),
           "A safetensors file to take the initial weights from.");
  keys.Add(HOGPEN_KEY(device), Or("auto", DeviceName()),
           "Where the model runs. auto: a GPU if there is one, unless the model is so small or the "
           "run so short that the CPU is sooner.");
  keys.Add(HOGPEN_KEY(engine), Or("auto", Choice<EngineKind>()),
           "What computes the model. auto: fused where it supports the model.");
  keys.Add(HOGPEN_KEY(precision), Or("auto", Choice<Precision>()),
           "The arithmetic of inference. bfloat16 needs a GPU, learn.precision=bfloat16, or the "
           "torch engine on a CPU with "
           "AVX-512 BF16 or AMX. auto: bfloat16 for infer on a GPU with the fused engine, else "
           "float32. Unless it is given, it follows learn.precision.");
  keys.Add(HOGPEN_KEY(seed), Count(0), "Decides the initial weights and every random draw.");
  keys.Add(HOGPEN_KEY(actors.layout), Or("auto", Choice<LayoutKind>()),
           "How actors are laid out. auto: processes on a CPU, streams on a GPU.");
  keys.Add(HOGPEN_KEY(actors.count), Or("auto", Int(1, 1024)),
           "The number of actors. auto: one per usable core, and at most 8 on a GPU, except to "
           "learn under server or with the batch on the GPU; 1 if the environments are there too. "
           "With a replay on a CPU, as many as its environments or its updates can use.");
  keys.Add(HOGPEN_KEY(actors.groups), Or("auto", Int(1, 8)),
           "Groups of environments in each actor, which take turns: one steps while another waits "
           "for the model. auto: 2 under server, except with lockstep or sync; else 1. With a "
           "replay it is always 1, whatever is given.");
  keys.Add(HOGPEN_KEY(actors.pin), Or("auto", Flag()),
           "Keep each actor, with its Python workers, on one core. auto: if they are exactly as "
           "many as the cores, and are processes or feed a GPU from Python workers.");
  keys.For(Pooled);
  keys.Add(HOGPEN_KEY(actors.streams), Or("auto", Int(1, 256)),
           "The streams that async lends to its actors, or that server runs batches on. auto: on "
           "a GPU, up to 8 for async and 4 for server; on a CPU, one for each two cores.");
  keys.For(Served);
  keys.Add(HOGPEN_KEY(server.max_batch), Or("auto", Int(1, kMaxRows)),
           "Rows at which the server runs a batch at once; it never splits a request. auto: one "
           "stream's share of all the requests that can be in flight.");
  keys.Add(HOGPEN_KEY(server.deadline_us), Int(0, 1'000'000),
           "Microseconds that a request may wait for its batch to fill.");
}

void AddGymKeys(KeyList& keys) {
  keys.For(Gym);
  keys.Add(HOGPEN_KEY(gym.kwargs), KeywordArguments(),
           "Keyword arguments for gymnasium.make, envpool.make, the simulator or the factory.");
  keys.Add(HOGPEN_KEY(gym.wrappers), WrapperList(),
           "Wrappers, innermost first: names from gymnasium.wrappers, or module:Class.");
  keys.Add(HOGPEN_KEY(gym.omit), Texts("a key"),
           "Keys of a Dict observation that the model does not see, such as text.");
  keys.Add(HOGPEN_KEY(gym.critic_only), Or("auto", Texts("a key")),
           "Keys of a Dict observation that only the critic sees. auto: as the weights "
           "that the run starts from have it, or else privileged_state for playground:NAME.");
  keys.Add(HOGPEN_KEY(gym.path), Or("auto", Texts("a folder")),
           "Where Python looks first for modules. auto: the caller's folder and the "
           "configuration's.");
  keys.Add(HOGPEN_KEY(gym.channels_last), Or("auto", Flag()),
           "Whether an image comes as height x width x channels. auto: each image is judged by its "
           "shape.");
  keys.Add(HOGPEN_KEY(gym.scale), Or("auto", Real(1e-12, 1e12)),
           "Multiplies observations. auto: 1/255 for uint8 that goes up to 255, else 1.");
  keys.Add(HOGPEN_KEY(gym.episodic_life), Or("auto", Flag()),
           "End an episode at each lost life. Scores are still of whole games. auto: for Atari as "
           "ALE/ and envpool: IDs.");
  keys.For(SeveralAgents);
  keys.Add(HOGPEN_KEY(agents.identity), Or("auto", Flag()),
           "Tell the policy which agent it is. auto: as the weights that the run starts from have "
           "it, or else yes; for a module, only if the agents' spaces differ.");
  keys.For(PettingZoo);
  keys.Add(HOGPEN_KEY(agents.state), Flag(),
           "Show the environment's state() to the value network, and not to the policy.");
  keys.Add(HOGPEN_KEY(agents.policies), Teams(),
           "A policy for each team. A team is a list of agents, or has that as `agents`, beside "
           "`frozen` and keys of its own, such as `model`, `weights` and `learn`.");
  keys.Add(HOGPEN_KEY(agents.team), Or("none", Text("a team's name")),
           "Has `hogpen check` and `hogpen eval` look at this team alone.");
}

void AddSyntheticTaskKeys(KeyList& keys) {
  keys.For(Backprop);
  keys.Add(HOGPEN_KEY(backprop.input), InputShape(), "The shape of a state.");
  keys.Add(HOGPEN_KEY(backprop.actions), Int(1, kMaxRows), "The model's outputs.");
  keys.Add(HOGPEN_KEY(backprop.batch), Int(1, kMaxRows), "States in each backward step.");
  keys.Add(HOGPEN_KEY(backprop.update), Flag(),
           "Apply each gradient without locks, using learn.optimizer and learn.learning_rate.");
  keys.For(Infer);
  keys.Add(HOGPEN_KEY(infer.input), InputShape(), "The shape of a frame.");
  keys.Add(HOGPEN_KEY(infer.actions), Int(1, kMaxRows), "The policy head's outputs.");
  keys.Add(HOGPEN_KEY(infer.batch), Int(1, kMaxRows), "Frames that an actor submits at once.");
  keys.Add(HOGPEN_KEY(infer.frames), Choice<InputType>(), "How a frame's values are stored.");
  keys.Add(HOGPEN_KEY(infer.resident), Flag(),
           "Keep the frames on the GPU instead of copying each batch there.");
  keys.Add(HOGPEN_KEY(infer.pool_mb), Or("auto", Int(1, 1 << 20)),
           "MiB of frames that the actors rotate through, in all. auto: twice the CPU's largest "
           "cache, and at least 128.");
  keys.Add(HOGPEN_KEY(infer.prefetch), Int(0, 64),
           "Batches that are pinned and copied to the GPU ahead of their use, on a side stream.");
  keys.Add(HOGPEN_KEY(infer.newest_frame), Flag(),
           "Treat the input's channels as a stack of frames: send only the newest one, and keep "
           "the stack where the model runs.");
}

ValueType<std::string> AlgorithmName() {
  Names names;
  for (const Algorithm& algorithm : Algorithms()) names.emplace_back(algorithm.name);
  return {ListChoices(names),
          [names](const YamlValue& value) { return names[ReadChoice(value, names)]; },
          [](const std::string& name) { return name; }, ChoiceSchema(names)};
}

void AddLearningKeys(KeyList& keys) {
  keys.For(Learn);
  keys.Add(HOGPEN_KEY(learn.algorithm), Or("auto", AlgorithmName()),
           "The learning algorithm. auto is the default.");
  keys.For(OnPolicy);
  keys.Add(
      HOGPEN_KEY(learn.update), Choice<UpdateMode>(),
      "How gradients become updates. hogwild: each actor applies its own, without locks. "
      "learner: the learner does, as they arrive. lockstep: it does so in rounds that repeat "
      "bit for bit on a CPU. sync: all actors' rollouts are one batch. Learning from a replay is "
      "always sync.");
  keys.For(Updating);
  keys.Add(
      "learn.optimizer", HOGPEN_MEMBER(learn.optimizer.kind), Choice<OptimizerKind>(),
      "As in torch.optim, with statistics that all actors share. muon is for the hidden matrices, "
      "and leaves the rest to adamw.");
  keys.Add(HOGPEN_KEY(learn.weight_decay), Or("auto", Real(0, 1000)),
           "With adamw and muon, an update takes this times the learning rate off each weight. The "
           "others add this times the weight to its gradient. auto: 0.01 for adamw, else 0.");
  keys.Add(HOGPEN_KEY(learn.learning_rate), Real(0, 1000), "The optimizer's step size.");
  keys.Add("learn.adam_beta1", HOGPEN_MEMBER(learn.optimizer.beta1), Real(0, 0.999999),
           "The decay of Adam's mean gradient.");
  keys.Add("learn.adam_beta2", HOGPEN_MEMBER(learn.optimizer.beta2), Real(0, 0.999999),
           "The decay of Adam's mean squared gradient.");
  keys.Add("learn.rmsprop_alpha", HOGPEN_MEMBER(learn.optimizer.alpha), Real(0, 0.999999),
           "The decay of RMSProp's mean squared gradient.");
  keys.Add("learn.optimizer_eps", HOGPEN_MEMBER(learn.optimizer.epsilon), Real(1e-20, 1),
           "Added to the denominator of Adam and RMSProp.");
  keys.For(WithMuon, "learn.optimizer=muon");
  keys.Add("learn.muon_momentum", HOGPEN_MEMBER(learn.optimizer.momentum), Real(0, 0.999999),
           "The decay of the mean gradient that Muon orthogonalises.");
  keys.For(Learn);
  keys.Add(
      HOGPEN_KEY(learn.schedule), Or("auto", Choice<ScheduleKind>()),
      "How the learning rate changes. linear and cosine bring it to zero at learn.decay_steps, "
      "or else at stop.steps. adaptive_kl steers it by learn.desired_kl. auto: linear if there "
      "is a learn.decay_steps, else constant.");
  keys.For(Adaptive, "learn.schedule=adaptive_kl");
  keys.Add(
      HOGPEN_KEY(learn.desired_kl), Real(1e-9, 1e3),
      "After an epoch whose approx_kl is over twice this, the learning rate is divided by 1.5, "
      "and under half of it multiplied by 1.5. It stays within 0.01 and 10 times its first value.");
  keys.For(Learn);
  keys.Add(HOGPEN_KEY(learn.warmup_steps), Or("auto", Count(0)),
           "Steps over which the learning rate first rises linearly from zero. auto: 50 rollouts "
           "for each actor, but 0 with one or two actors, a layer_norm, sync, ppo or replay.");
  keys.Add(HOGPEN_KEY(learn.decay_steps), Or("none", Count(1)),
           "Steps over which the learning rate falls to zero. It is stretched to a larger "
           "stop.steps, and ends a run that has none.");
  keys.For(CountsByActor);
  keys.Add(HOGPEN_KEY(learn.envs), Int(1, 4096), "Environments in each group of an actor.");
  keys.For(Learn);
  keys.Add(
      HOGPEN_KEY(learn.total_envs), Or("none", Int(1, 1 << 20)),
      "Environments over all actors, in place of learn.envs. With sync, the actor count then "
      "changes only the speed. A default holds unless learn.envs is given; ppo's only under sync.");
  keys.For(OnPolicy);
  keys.Add(HOGPEN_KEY(learn.rollout), Int(1, 4096), "Steps of each environment in a rollout.");
  keys.For(Sequenced);
  keys.Add(HOGPEN_KEY(learn.sequence), Or("auto", Int(1, 4096)),
           "Consecutive steps that a recurrent model is trained through; it divides learn.rollout. "
           "auto: the most that leave each minibatch a sequence, or 16 with a replay.");
  keys.For(OnPolicy);
  keys.Add(
      HOGPEN_KEY(learn.minibatches), Int(1, 4096),
      "Parts that a rollout, or under sync the batch, is shuffled into, with an update for each.");
  keys.Add(HOGPEN_KEY(learn.epochs), Int(1, 1000), "Passes over each rollout.");
  keys.Add(
      HOGPEN_KEY(learn.overlap), Or("auto", Flag()),
      "Go on acting while the last rollout is trained on. auto: under server, except with "
      "lockstep or sync. Under sync it needs the batch on a GPU, and environments on the host.");
  keys.For(Learn);
  keys.Add(HOGPEN_KEY(learn.precision), Choice<Precision>(),
           "The arithmetic of training. bfloat16 keeps float32 weights, and needs the fused engine "
           "on a GPU, on a CPU with AMX, or on one of AMD's with AVX-512 BF16.");
  keys.Add(HOGPEN_KEY(learn.env_device), Or("auto", Choice<EnvironmentDevice>()),
           "Where an environment that is a compiled class or a C++ header steps, and whether the "
           "observations of a "
           "simulator on the GPU stay there. auto: cuda under sync with the fused engine on a GPU, "
           "unless more than one actor is asked for.");
  keys.Add(HOGPEN_KEY(learn.gamma), Real(0, 1), "The discount.");
  keys.For(OnPolicy);
  keys.Add(HOGPEN_KEY(learn.lambda), Real(0, 1),
           "The lambda of GAE and of Q(lambda): 0 for one-step targets, 1 for returns to the end "
           "of the rollout.");
  keys.For(Learn);
  keys.Add(HOGPEN_KEY(learn.reward_scale), Real(1e-6, 1e6),
           "Multiplies rewards in the targets. Reported returns are never scaled.");
  keys.Add(HOGPEN_KEY(learn.reward_clip), Or("none", Real(1e-6, 1e9)),
           "Limits the size of a reward in the targets, before it is scaled.");
  keys.For(Squashed);
  keys.Add(HOGPEN_KEY(learn.squash_values), Or("auto", Flag()),
           "Only in what older releases stored: values are learned as about their square root. A "
           "new run has no use for it.");
  keys.For(Learn);
  keys.Add(HOGPEN_KEY(learn.normalize.observations), Or("auto", Flag()),
           "Standardise Box observations by a running mean and deviation. auto: true, but with a "
           "model or weights from a file only if the file has the statistics.");
  keys.Add(HOGPEN_KEY(learn.normalize.images), Or("auto", Flag()),
           "Standardise images that already lie within 0 and 1 too. auto: if "
           "learn.normalize.observations is set to true, or a Python environment's pixels are all "
           "small codes.");
  keys.Add(HOGPEN_KEY(learn.normalize.rewards), Or("auto", Flag()),
           "Divide rewards by a running scale, so that their unit does not matter. auto: unless "
           "learn.reward_scale, learn.reward_clip or learn.fixed_temperature is set.");
  keys.For(HasStateValue);
  keys.Add(HOGPEN_KEY(learn.normalize.advantages), Flag(),
           "Standardise the advantages of each rollout, or under sync of each batch.");
  keys.For(Learn);
  keys.Add(HOGPEN_KEY(learn.masks), Or("auto", Flag()),
           "Whether the environment has an action mask, which is then always kept to. A run is "
           "refused if true or false does not hold.");
  keys.Add(HOGPEN_KEY(learn.init), Choice<Initialization>(),
           "The initial weights: as torch.nn draws them, or orthogonal with a small policy head.");
  keys.Add(HOGPEN_KEY(learn.max_grad_norm), Or("none", Real(1e-6, 1e9)),
           "Gradients with a larger norm are scaled down to it.");
  keys.Add(HOGPEN_KEY(learn.target_every), Or("none", Count(1)),
           "Steps between refreshes of the target network. none: bootstrap from the online one; or "
           "with replay, refresh it at each update.");
  keys.For(HasStateValue);
  keys.Add(HOGPEN_KEY(learn.value_network), Or("auto", Choice<ValueNetwork>()),
           "Whether the value has the policy's layers or a copy of its own. auto: separate for ppo "
           "on vectors, and for a model's file as it is there.");
  keys.Add(
      HOGPEN_KEY(learn.log_std), Real(-20, 20),
      "The first log standard deviation of continuous actions, whose bounds count as -1 and 1.");
  keys.For(MayActContinuously);
  keys.Add(
      HOGPEN_KEY(learn.scale_actions), Or("auto", Flag()),
      "Whether the policy's -1 and 1 stand for a continuous action's bounds, or these only clip "
      "it. auto: true, except for bounds of +-100,000 or more, which are taken to mean none.");
}

// A hyperparameter is kept as a double, whatever its type.
template <typename T>
ValueType<double> AsNumber(const ValueType<T>& type) {
  return {type.accepts,
          [type](const YamlValue& value) { return static_cast<double>(type.read(value)); },
          [type](const double& value) { return type.write(static_cast<T>(value)); }, type.schema};
}

ValueType<std::optional<double>> TypeOf(const Hyperparameter& own) {
  ValueType<double> type =
      own.kind == Hyperparameter::kFlag ? AsNumber(Flag()) : Real(own.low, own.high);
  if (own.kind == Hyperparameter::kCount) {
    const auto low = static_cast<int>(own.low);
    type = std::isinf(own.high) ? AsNumber(Count(low))
                                : AsNumber(Count(low, static_cast<int>(own.high)));
  }
  if (own.unset != nullptr) return Or(own.unset, type);
  return {type.accepts, [type](const YamlValue& value) { return std::optional(type.read(value)); },
          [type](const std::optional<double>& value) { return type.write(*value); }, type.schema};
}

void AddHyperparameterKeys(KeyList& keys) {
  std::set<std::string_view> added;
  for (const Algorithm& algorithm : Algorithms()) {
    for (const Hyperparameter& own : algorithm.hyperparameters) {
      if (!added.insert(own.key).second) continue;
      keys.For([key = std::string_view(own.key)](const Config& config) {
        return Learn(config) && std::ranges::count(AlgorithmOf(config.learn).hyperparameters, key,
                                                   &Hyperparameter::key) > 0;
      });
      const auto member = [own](Config& config) -> std::optional<double>& {
        return config.learn.hyperparameters.try_emplace(own.key, own.initial).first->second;
      };
      keys.Add(own.key, member, TypeOf(own), own.help);
    }
  }
}

void AddUserCodeKeys(KeyList& keys) {
  keys.For([](const Config& config) { return Learn(config) && config.learn.code; }, "a file");
  keys.Add(HOGPEN_KEY(learn.code), Or("none", Text("a file")),
           "Your own loss and reward, as hogpen.train has exported them into a run's folder.");
}

void AddDemonstrationKeys(KeyList& keys) {
  keys.For(Learn);
  keys.Add(HOGPEN_KEY(learn.demonstrations.source), Or("none", Text("a function or a dataset")),
           "What acts in the run's first steps: MODULE:FUNCTION, from an observation to an action, "
           "or minari:ID or minari:FOLDER. ppo clones it, and a replay is filled with it.");
  keys.For(Taught, "learn.demonstrations.source");
  keys.Add(HOGPEN_KEY(learn.demonstrations.steps), Or("auto", Count(1)),
           "Steps in which it acts. auto: for ppo those of 2,000 updates, or all of a larger "
           "dataset; for a replay 10,000, or all of a dataset; at most a quarter of stop.steps.");
  keys.For(Clones, "learn.demonstrations.source under ppo");
  keys.Add(HOGPEN_KEY(learn.demonstrations.value_steps), Or("auto", Count(0)),
           "Steps after those in which the cloned policy is held still, while its value is "
           "learned. auto: a quarter as many.");
}

void AddSelfPlayKeys(KeyList& keys) {
  keys.For(MaySelfPlay, "a game of two");
  keys.Add(HOGPEN_KEY(learn.self_play.enabled), Flag(),
           "For a game of two: play past versions of the policy too, and evaluate by win rates.");
  keys.For(SelfPlay, "learn.self_play.enabled=true");
  keys.Add(HOGPEN_KEY(learn.self_play.past), Real(0, 1),
           "The share of the environments in which a past version has one seat.");
  keys.Add(HOGPEN_KEY(learn.self_play.pool), Int(1, 10'000), "The newest versions that are kept.");
  keys.Add(HOGPEN_KEY(learn.self_play.save_every), Count(1),
           "Steps between versions. One joins the pool at the next swap.");
  keys.Add(HOGPEN_KEY(learn.self_play.swap_every), Count(1),
           "Steps between draws of the past opponent from the pool.");
}

void AddReplayKeys(KeyList& keys) {
  keys.For(Replays);
  keys.Add(HOGPEN_KEY(learn.replay.size), Count(1),
           "The most steps that replay keeps; an episode's start takes the room of one, or of a "
           "stack. Unless it is given, it is lowered to fit into half of the memory.");
  keys.Add(HOGPEN_KEY(learn.replay.batch), Int(1, kMaxRows), "Steps in each update.");
  keys.Add(HOGPEN_KEY(learn.replay.start), Count(0),
           "Steps of random actions before the first update.");
  keys.Add(HOGPEN_KEY(learn.replay.updates_per_step), Real(1e-6, 1000),
           "Updates for each step after those, over all actors. Actors wait for them.");
  keys.Add(HOGPEN_KEY(learn.replay.n_step), Int(1, 1000),
           "Rewards that a target sums before it bootstraps. Above 1 it learns sooner, but counts "
           "the cost of exploring.");
  keys.For(BurnsIn);
  keys.Add(HOGPEN_KEY(learn.replay.burn_in), Int(0, 4096),
           "Steps before a sequence through which a recurrent model brings its stored state up to "
           "date.");
  keys.For(Replays);
  keys.Add(HOGPEN_KEY(learn.replay.priority), Real(0, 1),
           "A step is drawn in proportion to this power of its last error. 0 is uniform, and 0.6 "
           "is usual otherwise.");
  keys.Add(HOGPEN_KEY(learn.replay.importance), Real(0, 1),
           "The power of the weights that undo the bias of priorities.");
  keys.Add(HOGPEN_KEY(learn.replay.stack), Or("auto", Int(1, ReplaySettings::kMostFrames)),
           "Frames in an observation, oldest first, of which each is stored once. auto: those of "
           "ALE/ IDs and FrameStackObservation, else 1.");
  keys.Add(HOGPEN_KEY(learn.replay.hindsight), Choice<Hindsight>(),
           "future: also learn from steps as if their goal had been one that the episode achieved "
           "later. For a goal environment with compute_reward.");
  keys.Add(HOGPEN_KEY(learn.replay.save), Flag(), "Save the replay with checkpoints.");
  keys.Add(HOGPEN_KEY(learn.tau), Real(1e-9, 1),
           "The share of the way to the online weights that a refresh moves the target network.");
  keys.Add(
      HOGPEN_KEY(learn.bins), Or("auto", Int(1, 1000)),
      "Above 1, a value is a distribution over so many returns. auto: if rewards are normalised, "
      "101 for sac, and 51 for dqn on images of 64x64 or more; else 1.");
  keys.Add(
      "learn.unit_norm", [](Config& config) -> bool& { return config.learn.optimizer.unit_norm; },
      Flag(),
      "After each step, bring the weights of each unit of a linear or convolutional layer back to "
      "a length of 1. It is on for sac's own choice of model.");
}

void AddEvaluationKeys(KeyList& keys) {
  keys.For(Learn);
  keys.Add(HOGPEN_KEY(eval.every), Or("none", Count(1)), "Steps between greedy evaluations.");
  keys.Add(HOGPEN_KEY(eval.growth), Real(0, 10),
           "The gap between evaluations grows to this share of the steps so far, in multiples of "
           "eval.every.");
  keys.Add(HOGPEN_KEY(eval.episodes), Count(1, 100'000), "Episodes in a periodic evaluation.");
  keys.Add(HOGPEN_KEY(eval.final_episodes), Count(1, 100'000), "Episodes in the final evaluation.");
  keys.Add(HOGPEN_KEY(eval.max_steps), Count(1),
           "An evaluation's episode that lasts this long counts with the score that it has.");
  keys.Add(HOGPEN_KEY(eval.cpu_share), Real(0.001, 1),
           "Periodic evaluations are put off so as to take about this share of the run's CPU time "
           "at most. Runs under lockstep or sync without stop.seconds repeat exactly and put none "
           "off, unless they have a replay and no stop.mean_return.");
  keys.Add(HOGPEN_KEY(eval.envs), EvalEnvironments(),
           "What evaluations play in place of env. Each is a value of env, or has its own env, "
           "gym.kwargs, gym.wrappers or options. The first gives the evaluation's return.");
  keys.Add(HOGPEN_KEY(eval.by), Text("return, KEY or NAME/KEY"),
           "The figure that chooses the best weights, and that stop.mean_return is a goal for: the "
           "return, or the mean of a number in the last steps' info, perhaps of one of eval.envs.");
  keys.For(Gym);
  keys.Add(HOGPEN_KEY(eval.workers), Int(1, 256),
           "Python workers that play an evaluation's rounds side by side.");
}

void AddRunKeys(KeyList& keys) {
  keys.For(Always);
  keys.Add(HOGPEN_KEY(stop.steps), Or("none", Count(1)),
           "Stop after exactly this many steps, over all actors. With no stop key at all: 10,000 "
           "for backprop, else 1,000,000.");
  keys.Add(HOGPEN_KEY(stop.seconds), Or("none", Seconds(0.001, 1e9)),
           "Stop after this long, not counting start-up.");
  keys.For(Learn);
  keys.Add(HOGPEN_KEY(stop.mean_return), Or("none", Real(-1e15, 1e15)),
           "Stop once a periodic evaluation and the final one both reach this.");
  keys.Add(HOGPEN_KEY(checkpoint.seconds), Or("none", Seconds(0.001, 1e9)),
           "Seconds between checkpoints. There is also one when the run ends.");
  keys.Add(HOGPEN_KEY(checkpoint.keep), Count(0, 100'000),
           "The newest checkpoints that are kept. With 0 none is written.");
  keys.Add(HOGPEN_KEY(tensorboard), Flag(), "Write the metrics as TensorBoard events too.");
  keys.Add(HOGPEN_KEY(restarts.limit), Count(0, 1'000'000),
           "How often one actor may be replaced within restarts.seconds before the run fails.");
  keys.Add(HOGPEN_KEY(restarts.seconds), Seconds(0.1, 1e9),
           "How long a failure counts against restarts.limit.");
  keys.For(Ranked);
  keys.Add(HOGPEN_KEY(ranks.average_seconds), Seconds(0.001, 1e6),
           "Seconds between averagings of the ranks' weights. Under sync they average each "
           "gradient instead.");
  keys.Add(HOGPEN_KEY(ranks.rendezvous), Text("env://, tcp://HOST:PORT, file:///PATH"),
           "Where ranks find each other, as init_method in torch.distributed.");
  keys.For(OnGpu);
  keys.Add(HOGPEN_KEY(gpu.pinning), Choice<Pinning>(),
           "Keep inputs in pinned memory, or pin each batch anew (torch engine only).");
  keys.Add(HOGPEN_KEY(gpu.wait), Choice<GpuWait>(),
           "event: poll for an actor's own work. sleep: sleep until it is done, which is slower "
           "but leaves the core to environments. For the torch engine only: wait in a blocking "
           "read-back, or for the whole device.");
  keys.For(Always);
  keys.Add(HOGPEN_KEY(trace.enabled), Flag(), "Write trace.json.gz. --trace sets this.");
  keys.Add(HOGPEN_KEY(trace.after), Seconds(0, 1e9),
           "Seconds into the run at which the trace starts.");
  keys.Add(HOGPEN_KEY(trace.seconds), Seconds(0.001, 60), "The length of the trace.");
  keys.Add(HOGPEN_KEY(deadlines.startup), Seconds(0.1, 1e9),
           "Seconds that an actor may take to get ready, or a rank to join.");
  keys.Add(HOGPEN_KEY(deadlines.progress), Seconds(0.1, 1e9),
           "Seconds that an actor may go without a sign of life.");
  keys.Add(HOGPEN_KEY(deadlines.shutdown), Seconds(0.1, 1e9),
           "Seconds that an actor may take to stop once it is told to.");
  keys.For(Ranked);
  keys.Add(HOGPEN_KEY(deadlines.ranks), Seconds(0.1, 1e6),
           "Seconds that a rank waits for the others before it takes one for lost.");
  keys.For(Always);
  keys.Add(HOGPEN_KEY(report_seconds), Seconds(0.01, 1e6),
           "Seconds between lines of metrics.jsonl, and of progress when not on a terminal.");
}

}  // namespace

const std::vector<Key>& Keys() {
  static const std::vector<Key> kKeys = [] {
    KeyList keys;
    AddGeneralKeys(keys);
    AddGymKeys(keys);
    AddSyntheticTaskKeys(keys);
    AddLearningKeys(keys);
    AddHyperparameterKeys(keys);
    AddUserCodeKeys(keys);
    AddDemonstrationKeys(keys);
    AddSelfPlayKeys(keys);
    AddReplayKeys(keys);
    AddEvaluationKeys(keys);
    AddRunKeys(keys);
    std::vector<Key> all = keys.Take();
    AllowCourses(all);
    return all;
  }();
  return kKeys;
}

}  // namespace hogpen
