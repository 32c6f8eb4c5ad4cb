#include "sweep/process_tree.h"

#include <unistd.h>

#include <cctype>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

namespace hogpen {

namespace fs = std::filesystem;

ProcessTree ReadProcessTree(pid_t root) {
  // Fields of /proc/PID/stat, as proc(5) numbers them.
  constexpr int kAfterParent = 5;
  constexpr int kFirstTime = 14;
  constexpr int kLastTime = 17;
  std::map<pid_t, std::vector<pid_t>> children;
  std::map<pid_t, double> ticks;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::string line;
    if (std::isdigit(name[0]) == 0 || !std::getline(std::ifstream(entry->path() / "stat"), line)) {
      continue;
    }
    // The name before the state may hold spaces and brackets.
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (!(fields >> state >> parent)) continue;
    const pid_t pid = std::stoi(name);
    children[parent].push_back(pid);
    int64_t value = 0;
    for (int field = kAfterParent; field <= kLastTime && fields >> value; ++field) {
      if (field >= kFirstTime) ticks[pid] += value;
    }
  }
  ProcessTree tree{.members = {root}};
  for (size_t i = 0; i < tree.members.size(); ++i) {
    const pid_t pid = tree.members[i];
    tree.cpu_seconds += ticks[pid] / sysconf(_SC_CLK_TCK);
    tree.members.insert(tree.members.end(), children[pid].begin(), children[pid].end());
    children.erase(pid);
  }
  return tree;
}

int64_t ProportionalBytes(const std::vector<pid_t>& processes) {
  int64_t kibibytes = 0;
  for (const pid_t pid : processes) {
    const fs::path folder = "/proc/" + std::to_string(pid);
    std::ifstream sizes(folder / "smaps_rollup");
    // Some sandboxes' kernels have only the list of mappings, which adds up to the same.
    if (!sizes) sizes.open(folder / "smaps");
    for (std::string line; std::getline(sizes, line);) {
      if (line.starts_with("Pss:")) kibibytes += std::stoll(line.substr(4));
    }
  }
  return kibibytes << 10;
}

}  // namespace hogpen
