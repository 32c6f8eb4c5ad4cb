#include "engines/cuda/fused/pass_kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "engines/cuda/fused/generated_kernels.h"

namespace hogpen::fused {

size_t PassKernels::Add(std::string text, int blocks, int threads) {
  return numbers_.try_emplace({std::move(text), blocks, threads}, numbers_.size()).first->second;
}

// Each program has a thread.
void PassKernels::Compile(const std::string& definitions) {
  std::vector<std::string> programs(
      std::min<size_t>(numbers_.size(), std::max(1U, std::thread::hardware_concurrency())),
      definitions);
  std::vector<size_t> places(numbers_.size());
  for (const auto& [kernel, number] : std::exchange(numbers_, {})) {
    const auto& [text, blocks, threads] = kernel;
    const auto shortest = std::ranges::min_element(programs, {}, &std::string::size);
    const std::string name = fmt::format("pass{}", number);
    *shortest += fmt::format("namespace {} {{\n{}}}\n{}", name, text,
                             KernelText(name, "RegionPass", name + "::Run", blocks, threads));
    places[number] = shortest - programs.begin();
  }
  for (const std::string& program : programs) libraries_.emplace_back(WithKernelHeaders(program));
  for (const size_t place : places) kernels_.push_back({&libraries_[place]});
}

const void* PassKernels::Find(size_t number) const {
  const Kernel& kernel = kernels_[number];
  if (kernel.found == nullptr)
    kernel.found = kernel.library->Find(fmt::format("hogpen_pass{}", number).c_str());
  return kernel.found;
}

}  // namespace hogpen::fused
