// What the registry and a module that it loads agree on.
#ifndef HOGPEN_ENGINES_MODULE_H_
#define HOGPEN_ENGINES_MODULE_H_

#include "engines/registry.h"

// Each module defines this. It only picks a function, so the process can still fork afterwards.
extern "C" hogpen::EngineFactory hogpen_engine_factory(hogpen::EngineKind kind);

#endif  // HOGPEN_ENGINES_MODULE_H_
