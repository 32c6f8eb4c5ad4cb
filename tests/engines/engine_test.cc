// The engine suite on a CPU.
#include <gtest/gtest.h>

#include <array>
#include <filesystem>
#include <iterator>
#include <thread>
#include <vector>

#include "engines/cpu/cpu_engine.h"
#include "engines/cpu/kernel_engine.h"
#include "engines/cpu/kernels/kernels.h"
#include "tests/engines/engine_suite.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

std::vector<EngineCase> CpuEngines() {
  constexpr std::array kNames = {"fused_portable", "fused_avx2", "fused_avx512"};
  std::vector<EngineCase> engines = {Reference()};
  for (const InstructionSet set : SupportedInstructionSets()) {
    engines.push_back({kNames[static_cast<int>(set)],
                       [set](const EngineSpec& spec) { return MakeCpuEngine(spec, set); }});
  }
  return engines;
}

INSTANTIATE_TEST_SUITE_P(Cpu, EngineTest, testing::ValuesIn(CpuEngines()),
                         testing::PrintToStringParamName());

std::vector<EngineCase> WithEveryInstructionSet() {
  std::vector<EngineCase> engines = CpuEngines();
  engines.push_back({"fused_emulated512", [](const EngineSpec& spec) {
                       return cpu::MakeKernelEngine(spec, cpu::emulated512::kKernels);
                     }});
  return engines;
}

INSTANTIATE_TEST_SUITE_P(Cpu, OperationTest, testing::ValuesIn(WithEveryInstructionSet()),
                         testing::PrintToStringParamName());

int64_t ThreadCount() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(CpuEnginesTest, StartNoThreadsForLargeTensors) {
  for (const EngineCase& engine : CpuEngines()) {
    const Rig rig(engine, Atari());
    // OpenMP's thread count is per thread, so a new one starts with the default.
    std::jthread([&] {
      const int64_t before = ThreadCount();
      rig.Train(*rig.MakeTrainer({.rows = 8, .use = GradientUse::kApply}), Batch(Atari(), 8, 1));
      rig.Predict(0, 8);
      EXPECT_LE(ThreadCount(), before) << engine.name;
    }).join();
  }
}

TEST(CpuEnginesTest, RereadSeesAWriteThatWasNotAnnounced) {
  for (const EngineCase& engine : CpuEngines()) {
    const Rig rig(engine, Tiny());
    const auto predictor = rig.engine().MakePredictor({.max_rows = 3, .reread = true});
    const std::vector<float> before = Outputs(*predictor, {rig.rows(0, 3)});
    for (float& weight : rig.model().weights(Weights::kOnline)) weight *= -1;
    const std::vector<float> after = Outputs(*predictor, {rig.rows(0, 3)});
    EXPECT_NE(after, before) << engine.name;
    rig.model().MarkChanged(Weights::kOnline);
    EXPECT_EQ(after, rig.Predict(0, 3)) << engine.name;
  }
}

}  // namespace
}  // namespace hogpen
