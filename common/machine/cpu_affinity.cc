#include "common/machine/cpu_affinity.h"

#include <unistd.h>

namespace hogpen {

cpu_set_t AffinityMask() {
  cpu_set_t allowed{};
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return allowed;
  for (int core = 0; core < sysconf(_SC_NPROCESSORS_ONLN); ++core) CPU_SET(core, &allowed);
  return allowed;
}

int AllowedCores() {
  const cpu_set_t allowed = AffinityMask();
  return CPU_COUNT(&allowed);
}

// Where the system refuses, the thread only runs slower.
void PinToCore(int index) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  int skipped = index % CPU_COUNT(&allowed);
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed) == 0 || skipped-- == 0) continue;
    CPU_CLR(core, &allowed);
  }
  sched_setaffinity(0, sizeof(allowed), &allowed);
}

void Unpin() {
  cpu_set_t allowed;
  if (sched_getaffinity(getpid(), sizeof(allowed), &allowed) == 0)
    sched_setaffinity(0, sizeof(allowed), &allowed);
}

}  // namespace hogpen
