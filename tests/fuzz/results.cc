// Any text is refused as bad usage, or is a sweep.json that can be summed up and written again.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "common/error.h"
#include "sweep/results_csv.h"
#include "sweep/results_json.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::optional<hogpen::SweepResults> results;
  try {
    results = hogpen::ParseSweepResults({reinterpret_cast<const char*>(data), size}, "fuzz");
  } catch (const hogpen::UsageError&) {
    return 0;
  }
  hogpen::ToCsv(*results);
  hogpen::ToJson(*results);
  return 0;
}
