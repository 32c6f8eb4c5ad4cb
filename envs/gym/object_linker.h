// Loads machine code with the JIT linker in llvmlite's library, so that a user needs no linker, and
// the process no Python.
#ifndef HOGPEN_ENVS_GYM_OBJECT_LINKER_H_
#define HOGPEN_ENVS_GYM_OBJECT_LINKER_H_

#include <string>
#include <string_view>
#include <vector>

namespace hogpen {

// Loads a relocatable `object` for good, and returns the address of each name. It may call what
// this process has loaded. `library` is libllvmlite.so. Throws RunError.
std::vector<void*> LinkObject(const std::string& library, std::string_view object,
                              const std::vector<const char*>& names);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_GYM_OBJECT_LINKER_H_
