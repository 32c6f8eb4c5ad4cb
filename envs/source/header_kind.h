// One of hogpen_env.h's structs as a kind of environment.
#ifndef HOGPEN_ENVS_SOURCE_HEADER_KIND_H_
#define HOGPEN_ENVS_SOURCE_HEADER_KIND_H_

#include <functional>
#include <string>
#include <utility>

#include "common/kernel_source.h"
#include "envs/source/header_facts.h"
#include "envs/vector_environment.h"

namespace hogpen {

// As DescribeBatch, with the rest of its facts. Throws std::invalid_argument, with what is wrong
// with "it".
std::string DescribeHeader(const HeaderFacts& facts);

// Each vector calls `find` as it is made. With `identifies`, agents are told which they are.
EnvironmentKind HeaderKind(const std::string& description, std::function<HeaderFacts()> find,
                           KernelSource device_source = {}, bool identifies = false);

template <typename Env>
EnvironmentKind BuiltIn(KernelSource device_source = {}) {
  EnvironmentKind kind =
      HeaderKind(DescribeHeader(FactsOf<Env>()), FactsOf<Env>, std::move(device_source));
  kind.built_in = true;
  return kind;
}

}  // namespace hogpen

#endif  // HOGPEN_ENVS_SOURCE_HEADER_KIND_H_
