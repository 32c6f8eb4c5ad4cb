// The engine suite on the emulator.
#include <gtest/gtest.h>

#include "tests/engines/engine_suite.h"

namespace hogpen {
namespace {

auto Emulated() {
  return testing::Values(Registered("emulated", EngineKind::kFused, /*on_gpu=*/true));
}

INSTANTIATE_TEST_SUITE_P(Gpu, EngineTest, Emulated(), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Gpu, OperationTest, Emulated(), testing::PrintToStringParamName());

}  // namespace
}  // namespace hogpen
