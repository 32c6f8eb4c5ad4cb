// The learning curves of several runs as a figure for a paper, which Matplotlib draws.
#ifndef HOGPEN_SWEEP_REPORT_FIGURE_H_
#define HOGPEN_SWEEP_REPORT_FIGURE_H_

#include <filesystem>
#include <vector>

namespace hogpen {

// The file's extension is its format. Throws UsageError as GroupRuns does, or if no Python has
// Matplotlib.
void WriteFigure(const std::vector<std::filesystem::path>& folders,
                 const std::filesystem::path& file);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_REPORT_FIGURE_H_
