// What a process and its descendants use, from /proc. A process that ends meanwhile counts as zero.
#ifndef HOGPEN_SWEEP_PROCESS_TREE_H_
#define HOGPEN_SWEEP_PROCESS_TREE_H_

#include <sys/types.h>

#include <cstdint>
#include <vector>

namespace hogpen {

struct ProcessTree {
  std::vector<pid_t> members;
  double cpu_seconds = 0;  // With that of the children they have reaped.
};

ProcessTree ReadProcessTree(pid_t root);

// The proportional set size, in which a shared page counts once over all who map it. The kernel
// walks the page tables for this, which takes milliseconds for each gigabyte.
int64_t ProportionalBytes(const std::vector<pid_t>& processes);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_PROCESS_TREE_H_
