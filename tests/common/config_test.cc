#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

#include "common/error.h"
#include "keys/config_keys.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "learner/planning/resolve.h"

namespace hogpen {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

Machine CpuMachine() { return {.cores = 4, .memory_bytes = 8LL << 30, .why_no_gpu = "none here"}; }

Machine GpuMachine() { return {.cores = 16, .memory_bytes = 8LL << 30, .gpus = {"A GPU"}}; }

Plan PlanOf(const std::string& text, const std::vector<std::string>& overrides = {},
            const Machine& machine = CpuMachine()) {
  return Resolve(ParseConfig(text, "run.yaml", overrides), machine);
}

std::string ErrorOf(const std::string& text, const std::vector<std::string>& overrides = {},
                    const Machine& machine = CpuMachine()) {
  try {
    PlanOf(text, overrides, machine);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(ConfigTest, AnUnknownKeyGetsItsLineAndASuggestion) {
  EXPECT_EQ(ErrorOf("task: backprop\nactors:\n  cont: 2\n"),
            "run.yaml:3: unknown key \"actors.cont\"; did you mean \"count\"?");
  EXPECT_THAT(ErrorOf("task: backprop\ngamma: 1\n"), HasSubstr("did you mean \"learn.gamma\"?"));
  EXPECT_THAT(ErrorOf("task: backprop\nsweep:\n  actor.count: [1]\n"),
              HasSubstr("run.yaml:3: unknown key \"actor.count\"; did you mean \"actors\"?"));
}

TEST(ConfigTest, AnOverrideSetsOneKeywordArgumentAndKeepsTheOthers) {
  const Config config = ParseConfig("task: backprop\ngym: {kwargs: {a: 1, Size: 2}}", "run.yaml",
                                    {"gym.kwargs.Size=[3, '4']", "GYM.kwargs.b=x, y"});
  EXPECT_EQ(config.gym.kwargs, R"({"b": "x, y", "Size": [3, "4"], "a": 1})");
  EXPECT_THAT(ErrorOf("task: backprop", {"gym.kwargs.c.x=2"}), HasSubstr("gym.kwargs.c={x: ...}"));
  EXPECT_THAT(ErrorOf("task: backprop", {"gym.kwargs.=2"}), HasSubstr("expected key.path=value"));
}

TEST(ConfigTest, AKeywordIsRefusedIfItCouldNotBeReadBack) {
  const std::string text = "task: learn\nenv: gym:CartPole-v1";
  const auto with = [](const std::string& name) { return "gym.kwargs." + name + "=1"; };
  const Config longest = ParseConfig(text, "run.yaml", {with(std::string(998, 'k'))});
  EXPECT_EQ(ParseConfig(ToYaml(longest), "written", {}).gym.kwargs, longest.gym.kwargs);
  EXPECT_THAT(ErrorOf(text, {with("k" + std::string(200, '\x1b') + "k")}),
              HasSubstr("this key is over 1000 bytes"));
}

TEST(ConfigTest, AnOverrideOfPartOfAModelIsToldHowToGiveTheWhole) {
  EXPECT_THAT(ErrorOf("task: backprop", {"model.layers=[relu]"}), HasSubstr("model=[linear: 32"));
  EXPECT_THAT(ErrorOf("task: backprop", {"model.file=a.pt"}), HasSubstr("model={file: ...}"));
}

TEST(ConfigTest, AKeywordArgumentJoinsThoseOfEverySweptValue) {
  const std::string file = testing::TempDir() + "kwargs.yaml";
  std::ofstream(file) << "task: backprop\nsweep: {gym.kwargs: [{a: 1}, {a: 2}]}";
  const auto swept = [&](const std::string& change) {
    std::vector<std::string> values;
    const ConfigFile read = ReadConfigFile(file, {change});
    for (const Setting& setting : read.sweep.grid.at(0).values) values.push_back(setting.value);
    return values;
  };
  EXPECT_THAT(swept("gym.kwargs.b=3"),
              testing::ElementsAre(R"({"b": 3, "a": 1})", R"({"b": 3, "a": 2})"));
  EXPECT_THAT(swept("gym.kwargs.a=3"), testing::ElementsAre(R"({"a": 3})"));
}

TEST(ConfigTest, ManyActorsWarmUpAModelWithoutLayerNorm) {
  const auto warmup = [](const std::vector<std::string>& overrides) {
    return PlanOf("task: learn\nenv: catch\nactors.count: 8\nlearn.algorithm: q_lambda", overrides)
        .config.learn.warmup_steps;
  };
  EXPECT_EQ(warmup({}), 50 * 8 * 16 * 16);
  EXPECT_EQ(warmup({"actors.count=2"}), 0);
  EXPECT_EQ(warmup({"env=cartpole"}), 0);
  EXPECT_EQ(warmup({"learn.warmup_steps=7"}), 7);
}

TEST(ConfigTest, APathMayStartFromTheHomeFolder) {
  setenv("HOME", "/home/someone", 1);
  EXPECT_EQ(Config().Locate("~/a.so"), "/home/someone/a.so");
}

TEST(ConfigTest, Bfloat16OnACpuTakesTheTorchEngine) {
  Machine machine = CpuMachine();
  machine.bfloat16 = true;
  const std::string text = "task: infer\nprecision: bfloat16\n";
  EXPECT_EQ(PlanOf(text, {}, machine).config.engine, EngineKind::kTorch);
  EXPECT_THAT(ErrorOf(text, {"engine=fused"}, machine), HasSubstr("use engine=torch"));
}

TEST(ConfigTest, TrainingInBfloat16NeedsACpuWhereItIsFaster) {
  Machine machine = CpuMachine();
  machine.bfloat16 = true;
  const std::string text = "task: learn\nenv: catch\ndevice: cpu\nlearn: {precision: bfloat16}\n";
  EXPECT_THAT(ErrorOf(text, {}, machine), HasSubstr("with AMX"));
  machine.fast_bfloat16 = true;
  for (const auto& overrides : {std::vector<std::string>(), {"precision=bfloat16"}}) {
    const Config config = PlanOf(text, overrides, machine).config;
    EXPECT_EQ(config.engine, EngineKind::kFused);
    EXPECT_EQ(config.precision, Precision::kBfloat16);
    EXPECT_EQ(config.learn.precision, Precision::kBfloat16);
  }
}

TEST(ConfigTest, AReplayGetsAsManyActorsAsItsUpdatesCanUse) {
  Machine machine = CpuMachine();
  machine.cores = machine.allowed_cores = 16;
  const std::string text = "task: learn\nenv: pendulum\nlearn: {algorithm: sac}\n";
  const Plan wide = PlanOf(text, {}, machine);
  EXPECT_EQ(wide.actors.count, 16);
  EXPECT_EQ(wide.actors.envs, 4);
  EXPECT_EQ(wide.loop->replay->trainers, 16);
  EXPECT_EQ(PlanOf(text, {"model=[linear: 16]", "learn.bins=1"}, machine).actors.count, 1);
  const Plan idle = PlanOf(text, {"model=[linear: 16]", "learn.bins=1", "actors.count=6"}, machine);
  EXPECT_EQ(idle.loop->replay->trainers, 1);
  EXPECT_THAT(idle.notes, testing::Contains(HasSubstr("some actors are idle")));
}

TEST(ConfigTest, MistakesAreRefusedWithTheirLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"engine: fussed", "did you mean \"fused\"?"},
      {"seed: 1.5", "whole number"},
      {"seed:", "not empty"},
      {"actors: {count: 0}", "from 1 to 1024"},
      {"actors: 4", "must be a map"},
      {"learn: {gamma: .nan}", "a number from 0 to 1"},
      {"report_seconds: 0,5", "decimal point"},
      {"task: infer", "given twice"},
      {"\tseed: 1", "tab"},
      {"```", "Markdown code fence"},
      {"seed:\u00a01", "no-break space"},
      {"stop: {steps: 1,000}", "a comma ends a value"},
      {"stop: steps:100", "put a space after the colon"},
      {"checkpoint: {every: 60}", "Here there are: seconds, keep"},
      {"model.0.linear: 32", "give the whole list"},
      {"learn.ent_coef: 0", "here that is learn.entropy_weight"},
      {"rollout: 3", "did you mean \"learn.rollout\"?"},
      {"model: [linear:64]", "put a space after the colon"},
      {"--- {seed: 1}", "second YAML document"},
      {"actors: &a {<<: *a}", "cycle"},
      {"seed: " + std::string(5000, '[') + std::string(5000, ']'), "nested too deeply"},
      {"device: gpu", "cpu, cuda, cuda:N or auto"},
      {"device: cuda", "needs a GPU, but none here"},
      {"actors: {layout: streams}", "actors.layout=threads"},
      {"actors: {layout: sever}", "did you mean \"server\"?"},
      {"precision: bfloat16", "needs a GPU"},
      {"stop: {mean_return: 1}", "only task learn"},
      {"stop: {steps: none}", "nothing would end this run"},
      {"model: small_cnv", "did you mean \"small_conv\"?"},
      {"model: [rleu]", "did you mean \"relu\"?"},
      {"model: [linear]", "needs sizes"},
      {"model: [linear: 8]", "put \"flatten\" before it"},
      {"model: [attention]", "as in \"attention: {heads: 4}\""},
      {"model: [attention: 4]", "a map such as {heads: 4}"},
      {"model: [attention: {head: 4}]", "did you mean \"heads\"?"},
      {"model: [attention: {heads: 5}]", "5 heads, which do not divide its 24 features"},
      {"model: [flatten, attention: {heads: 2}]", "needs entities, but gets a vector of 576"},
      {"model: [attention: {heads: 2}, mingru: 8]", "put \"mean\" or \"flatten\" before it"},
      {"model: [reshape: [5, -1]]", "576 values, which do not fill the shape [5, -1]"},
      {"model: [dropout: 1]", "0.99"},
      {"model: [reshape: [-1, -1]]", "one may be -1"},
      {"model: [conv: {channels: 2, kernel: 25}]", "its input is only 1x24x24"},
      {"model: [conv: {channels: 2, kernal: 2}]", "did you mean \"kernel\"?"},
      {"model: [flatten, linear: 1e6, linear: 1e6]", "the limit is"},
  };
  for (const auto& [line, cause] : cases) {
    const std::string error = ErrorOf("task: backprop\n" + line + "\n");
    EXPECT_THAT(error, HasSubstr(cause)) << line;
    EXPECT_THAT(error, testing::StartsWith("run.yaml:2: ")) << line;
  }
}

TEST(ConfigTest, AStrayCommaIsAnErrorAndNoEndlessLoop) {
  EXPECT_THAT(ErrorOf(","), HasSubstr("not valid YAML"));
  EXPECT_THAT(ErrorOf("task: backprop", {"seed=,"}), HasSubstr("not valid YAML"));
}

TEST(ConfigTest, RequiredKeysAreNamed) {
  EXPECT_THAT(ErrorOf(""), HasSubstr("\"task\" is missing"));
  EXPECT_THAT(ErrorOf("task: learn"), HasSubstr("\"env\" is missing"));
  EXPECT_THAT(ErrorOf("task: learn\nenv: cartpol"), HasSubstr("did you mean \"cartpole\"?"));
}

TEST(ConfigTest, NumbersAreReadAsPeopleWriteThem) {
  for (const char* million : {"1000000", "1_000_000", "1e6", "1.0E+6", "\"1000000\"", "+1e6"}) {
    EXPECT_EQ(PlanOf(std::string("task: infer\nseed: ") + million).config.seed, 1'000'000);
  }
  EXPECT_EQ(PlanOf("task: infer\nseed: 010").config.seed, 10);
}

TEST(ConfigTest, CountsAndTimesTakeUnits) {
  const auto stop = [](const std::string& change) {
    return ParseConfig("task: infer", "run.yaml", {"stop." + change}).stop;
  };
  const std::map<std::string, int64_t> counts = {
      {"10M", 10'000'000}, {"500k", 500'000}, {"1.5M", 1'500'000},   {"1.1M", 1'100'000},
      {"2 K", 2000},       {".5k", 500},      {"4B", 4'000'000'000}, {"1_000k", 1'000'000}};
  for (const auto& [text, count] : counts) EXPECT_EQ(stop("steps=" + text).steps, count) << text;
  const std::map<std::string, double> times = {
      {"2h", 7200},    {"30m", 1800},    {"7d", 604'800}, {"90s", 90},           {"1.5h", 5400},
      {"1h30m", 5400}, {"1h 30m", 5400}, {"100ms", 0.1},  {"10 minutes", 600.0}, {"1e3", 1000}};
  for (const auto& [text, time] : times) EXPECT_EQ(stop("seconds=" + text).seconds, time) << text;
}

TEST(ConfigTest, EveryKeyInSecondsTakesATime) {
  int keys = 0;
  for (const Key& key : Keys()) {
    if (!key.path.ends_with("seconds") && !key.help.starts_with("Seconds")) continue;
    EXPECT_EQ(key.write(ParseConfig("task: infer", "run.yaml", {key.path + "=0.5m"})), "30");
    ++keys;
  }
  EXPECT_GT(keys, 0);
}

TEST(ConfigTest, AnAmbiguousUnitIsRefusedWithItsCause) {
  const std::map<std::string, std::string> cases = {
      {"stop.steps=10m", "could be minutes or millions"},
      {"eval.every=2h", "that is a time"},
      {"stop.steps=10MB", "may end in k, M or B"},
      {"stop.steps=1,5M", "decimal point"},
      {"stop.steps=1.0005k", "a whole number"},
      {"eval.episodes=1M", "from 1 to 100000"},
      {"stop.seconds=10M", "minutes, months or millions"},
      {"stop.seconds=1:30", "hours or minutes"},
      {"stop.seconds=1h30", "as in 90s or 1h30m"},
      {"trace.seconds=2m", "to 60 seconds"},
      {"infer.batch=4k", "1000 or 1024"}};
  for (const auto& [change, cause] : cases) {
    EXPECT_THAT(ErrorOf("task: infer", {change}), HasSubstr(cause));
  }
}

TEST(ConfigTest, KeywordArgumentsHaveEveryNumberOfYaml) {
  const std::string text = "task: learn\nenv: gym:X\ngym.kwargs: ";
  const Config config = ParseConfig(
      text +
          "{a: [.NaN, -.inf, Infinity, nan, '.nan'], b: [0x1F, -0xff, 0o17, 0b101, 0xg, {}, []]}",
      "run.yaml");
  EXPECT_EQ(config.gym.kwargs, R"({"a": [NaN, -1.0e+999, 1.0e+999, "nan", ".nan"], )"
                               R"("b": [31, -255, 15, 5, "0xg", {}, []]})");
  EXPECT_EQ(ParseConfig(ToYaml(config), "written").gym.kwargs, config.gym.kwargs);
  const std::string lengthy = R"({"a": ")" + std::string(2000, 'x') + R"(", "b": null})";
  EXPECT_EQ(ParseConfig(text + lengthy, "run.yaml").gym.kwargs, lengthy);
  EXPECT_THAT(ErrorOf(text + "{a: 0x1_0000_0000_0000_0000}"), HasSubstr("64 bits at most"));
}

TEST(ConfigTest, MergesFillInWhatAMapDoesNotSay) {
  const Plan plan = PlanOf(
      "Task: BACKPROP\nmodel:\n- conv: &c {channels: 4, kernel: 3}\n- conv: {<<: *c, kernel: 5}\n");
  EXPECT_EQ(plan.config.model->layers.at(1), (LayerSpec{LayerKind::kConv, 4, 5, 1, 0}));
}

TEST(ConfigTest, OverridesWinAndAreNamedInErrors) {
  const Plan plan = PlanOf("task: backprop\nactors: {count: 3, layout: threads}",
                           {"actors.count=7", "model=[flatten, linear: 5]"});
  EXPECT_EQ(plan.config.actors.count, 7);
  EXPECT_EQ(plan.config.actors.layout, LayoutKind::kThreads);
  EXPECT_EQ(plan.architecture.ParameterCount(), (576 * 5) + 5 + (5 * 3) + 3);
  EXPECT_THAT(ErrorOf("task: backprop", {"actors.cont=2"}),
              HasSubstr("override \"actors.cont=2\": unknown key"));
  EXPECT_THAT(ErrorOf("task: backprop", {"seed"}), HasSubstr("expected key.path=value"));
}

TEST(ConfigTest, LayersForEntitiesAreWrittenAsTheyAreRead) {
  const Config config = ParseConfig(
      "task: backprop\nmodel: [reshape: [-1, 4], residual: [rms_norm, attention: {heads: 2}, "
      "dropout: 0.05], softmax, mean, mingru: 3]",
      "run.yaml");
  const std::vector<LayerSpec>& layers = config.model->layers;
  EXPECT_EQ(layers.at(0).shape, (std::vector<int64_t>{-1, 4}));
  EXPECT_EQ(layers.at(1).layers.at(2).rate, 0.05);
  EXPECT_EQ(ParseConfig(ToYaml(config), "written").model->layers, layers);
}

TEST(ConfigTest, AutoFollowsTheMachineAndSaysSo) {
  const std::string text = "task: infer\ndevice: auto\nprecision: auto";
  const Plan cpu = PlanOf(text);
  EXPECT_FALSE(cpu.config.device->gpu);
  EXPECT_EQ(cpu.config.actors.count, 4);
  EXPECT_EQ(cpu.config.precision, Precision::kFloat32);
  EXPECT_THAT(cpu.notes, Contains(HasSubstr("fell back to the CPU, as none here")));

  const Plan gpu = PlanOf(text, {}, GpuMachine());
  EXPECT_TRUE(gpu.config.device->gpu);
  EXPECT_EQ(gpu.config.actors.layout, LayoutKind::kStreams);
  EXPECT_EQ(gpu.config.precision, Precision::kBfloat16);
  EXPECT_THAT(ErrorOf(text, {"device=cuda:1"}, GpuMachine()), HasSubstr("no device cuda:1"));
}

TEST(ConfigTest, SettingsThatExcludeEachOtherAreRefusedWithAWayOut) {
  const auto infer = [](const std::vector<std::string>& overrides) {
    return ErrorOf("task: infer\ndevice: cuda", overrides, GpuMachine());
  };
  EXPECT_THAT(infer({"gpu.wait=device"}), HasSubstr("use engine=torch"));
  EXPECT_THAT(infer({"infer.prefetch=1", "device=cpu"}), HasSubstr("use infer.prefetch=0"));
  EXPECT_THAT(infer({"infer.prefetch=1", "actors.layout=server"}), HasSubstr("infer.prefetch=0"));
  EXPECT_THAT(infer({"infer={newest_frame: on, resident: on}"}), HasSubstr("resident=false"));
  EXPECT_THAT(ErrorOf("task: learn\nenv: catch", {"learn={update: lockstep, overlap: true}"}),
              HasSubstr("use learn.overlap=false"));
}

TEST(ConfigTest, ARunThatCannotFitIsRefusedBeforeItAllocates) {
  EXPECT_THAT(ErrorOf("task: infer\ninfer: {pool_mb: 100000}"), HasSubstr("GiB of memory"));
}

TEST(ConfigTest, TheResolvedConfigurationReadsBackUnchanged) {
  for (const std::string name : {"backprop", "infer", "catch", "cartpole"}) {
    const Plan plan = Resolve(ReadConfig("configs/" + name + ".yaml", {}), GpuMachine());
    const std::string yaml = ToYaml(plan.config);
    // These two follow other keys, which a resumed run may change.
    const std::regex followers("(weight_decay|schedule): auto");
    EXPECT_THAT(std::regex_replace(yaml, followers, ""), testing::Not(HasSubstr("auto")));
    EXPECT_EQ(ToYaml(PlanOf(yaml, {}, GpuMachine()).config), yaml);
  }
}

TEST(ConfigTest, TheReferencePageListsEveryKey) {
  std::stringstream page;
  page << std::ifstream("docs/configuration.md").rdbuf();
  EXPECT_THAT(page.str(), HasSubstr(KeysAsMarkdown())) << "paste in: hogpen keys --markdown";
}

}  // namespace
}  // namespace hogpen
