// sweep.csv: a row for each point.
#ifndef HOGPEN_SWEEP_RESULTS_CSV_H_
#define HOGPEN_SWEEP_RESULTS_CSV_H_

#include <string>

#include "sweep/results.h"

namespace hogpen {

// Text is quoted, and gets a leading apostrophe where a spreadsheet would take it for a formula.
std::string ToCsv(const SweepResults& results);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_RESULTS_CSV_H_
