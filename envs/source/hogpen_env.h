// An environment as one plain struct, for `env: source:FILE`. docs/source.md describes it.
//
//   struct Mine {
//     static constexpr std::array kShape = {4};  // {features} or {channels, height, width}.
//     static constexpr int kActions = 2;
//     HOGPEN_ANY_DEVICE void Reset(hogpen::Chance& chance);
//     HOGPEN_ANY_DEVICE hogpen::Outcome Step(int action, hogpen::Chance& chance);
//     HOGPEN_ANY_DEVICE void Observe(float* observation) const;
//   };
//   HOGPEN_ENVIRONMENT(Mine)
//
// All its state is in its members, which are copied as bytes.
#ifndef HOGPEN_ENVS_SOURCE_HOGPEN_ENV_H_
#define HOGPEN_ENVS_SOURCE_HOGPEN_ENV_H_

#include <array>

#include "common/any_device.h"
#include "common/chance.h"
#include "envs/canvas.h"
#include "envs/outcome.h"
#include "envs/source/header_facts.h"
#include "envs/source/option.h"
#include "envs/source/space_part.h"

// Names the file's environment. It does something only when hogpen compiles that file.
#ifdef HOGPEN_AS_LIBRARY
#define HOGPEN_ENVIRONMENT(...)                                                          \
  extern "C" [[gnu::visibility("default")]] void hogpen_facts(hogpen::HeaderFacts* to) { \
    *to = hogpen::FactsOf<__VA_ARGS__>();                                                \
  }
#elif defined(HOGPEN_ON_DEVICE)
#define HOGPEN_ENVIRONMENT(...) using HogpenEnvironment = __VA_ARGS__;
#else
#define HOGPEN_ENVIRONMENT(...)
#endif

#endif  // HOGPEN_ENVS_SOURCE_HOGPEN_ENV_H_
