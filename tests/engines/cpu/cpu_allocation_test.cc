// A program of its own, since it replaces the allocator's entry points to watch them.
#include <gtest/gtest.h>

#include <cerrno>
#include <cstddef>

#include "engines/cpu/cpu_engine.h"
#include "tests/engines/cpu/scenario.h"

namespace {
thread_local size_t allocated_bytes = 0;
}  // namespace

// Every form of operator new ends in one of these. glibc exports its own under a second name.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-*)
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_memalign(size_t alignment, size_t size);

void* malloc(size_t size) noexcept {
  allocated_bytes += size;
  return __libc_malloc(size);
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  allocated_bytes += size;
  return __libc_memalign(alignment, size);
}
int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  *memory = aligned_alloc(alignment, size);
  return *memory == nullptr ? ENOMEM : 0;
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-*)

namespace hogpen {
namespace {

template <typename Work>
size_t BytesAllocatedBy(Work work) {
  const size_t before = allocated_bytes;
  work();
  return allocated_bytes - before;
}

TEST(CpuAllocationTest, NoStepAllocatesNotEvenTheFirst) {
  for (const InstructionSet set : SupportedInstructionSets()) {
    for (uint64_t seed = 0; seed < 50; ++seed) {
      Scenario scenario(seed);
      const auto engine = MakeCpuEngine({.model = &scenario.model()}, set);
      const auto predictor = engine->MakePredictor({.max_rows = scenario.rows()});
      const auto trainer = engine->MakeTrainer({.rows = scenario.rows(),
                                                .use = GradientUse::kApply,
                                                .max_norm = 0.1F,
                                                .loss = scenario.loss()});
      const auto optimizer = engine->MakeOptimizer();
      const size_t bytes = BytesAllocatedBy([&] {
        predictor->Submit(scenario.all_rows());
        trainer->Submit(scenario.batch());
        optimizer->Apply(trainer->gradient(), 0.01F);
        predictor->Submit(scenario.all_rows());
      });
      ASSERT_EQ(bytes, 0) << scenario.Describe();
    }
  }
}

TEST(CpuAllocationTest, APredictorHoldsNeitherAGradientNorACopyOfAWideLayer) {
  const LayerSpec body[] = {{.kind = LayerKind::kLinear, .outputs = 500}};
  const Scenario scenario(1, Architecture({.shape = {2000}}, body, {{.outputs = 4}}), 2);
  const auto engine = MakeCpuEngine({.model = &scenario.model()});
  const size_t weights = scenario.model().weights(Weights::kOnline).size_bytes();
  const size_t predictor = BytesAllocatedBy([&] { engine->MakePredictor({.max_rows = 2}); });
  const size_t trainer =
      BytesAllocatedBy([&] { engine->MakeTrainer({.rows = 2, .loss = scenario.loss()}); });
  EXPECT_LT(predictor, weights / 50);
  EXPECT_GT(trainer, weights);
  EXPECT_LT(trainer, weights + (weights / 20));
}

}  // namespace
}  // namespace hogpen
