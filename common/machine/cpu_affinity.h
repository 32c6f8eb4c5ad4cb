// Keeps a thread on one core, and with it its caches and, on a NUMA machine, its memory.
#ifndef HOGPEN_COMMON_MACHINE_CPU_AFFINITY_H_
#define HOGPEN_COMMON_MACHINE_CPU_AFFINITY_H_

#include <sched.h>

namespace hogpen {

// The cores that the calling thread may run on; all, if the system does not say.
cpu_set_t AffinityMask();

// How many those are, whatever its control group's quota.
int AllowedCores();

// Confines the calling thread, and whatever it starts, to one of those cores, counting round.
void PinToCore(int index);
// Lets the calling thread run wherever the first thread of its process may.
void Unpin();

}  // namespace hogpen

#endif  // HOGPEN_COMMON_MACHINE_CPU_AFFINITY_H_
