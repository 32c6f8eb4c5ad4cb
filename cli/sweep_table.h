// A sweep's points as a table for a terminal.
#ifndef HOGPEN_CLI_SWEEP_TABLE_H_
#define HOGPEN_CLI_SWEEP_TABLE_H_

#include <string>

#include "sweep/results.h"

namespace hogpen {

// Columns that no point fills are left out. The reasons of skipped and failed points follow.
std::string SweepTable(const SweepResults& results);

}  // namespace hogpen

#endif  // HOGPEN_CLI_SWEEP_TABLE_H_
