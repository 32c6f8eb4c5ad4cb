#include "engines/cuda/fused/shared_kernel.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace hogpen::fused {

std::string KernelPart::AddPointer(const void* pointer) {
  if (pointer == nullptr) return "nullptr";
  pointers.push_back(const_cast<void*>(pointer));
  return fmt::format("pass.pointers[first + {}]", pointers.size() - 1);
}

bool SharedKernel::HasRoomFor(size_t pointers) const {
  return shape_.down < RegionPass::kMostRegions &&
         pointers_ + pointers <= RegionPass::kMostPointers;
}

void SharedKernel::Add(const KernelPart& part) {
  pass_.firsts.at(shape_.down) = static_cast<int>(pointers_);
  for (void* const pointer : part.pointers) pass_.pointers.at(pointers_++) = pointer;
  texts_[part.text].push_back(shape_.down);
  if (part.serves != kEveryUpdate) {
    exits_ += fmt::format("if (blockIdx.y == {0} && (*pass.loss.resting & {1}) == {1}) return;\n",
                          shape_.down, part.serves);
  }
  pass_.blocks.at(shape_.down++) = static_cast<int>(part.blocks);
  shape_.across = std::max(shape_.across, part.blocks);
  shape_.shared_bytes = std::max<size_t>(shape_.shared_bytes, part.shared_bytes);
}

std::string SharedKernel::Text() const {
  std::string structs;
  std::string cases;
  for (int i = 0; const auto& [text, places] : texts_) {
    structs += fmt::format("struct Part{} {}", i, text);
    const std::string call =
        fmt::format("return Part{}::Run(pass, {});\n", i,
                    places.size() == 1 ? std::to_string(pass_.firsts.at(places[0]))
                                       : "pass.firsts[blockIdx.y]");
    cases += ++i == std::ssize(texts_) ? call
                                       : fmt::format("if (blockIdx.y == {}) {}",
                                                     fmt::join(places, " || blockIdx.y == "), call);
  }
  return fmt::format(R"({}__device__ __forceinline__ void Run(const RegionPass& pass) {{
if (static_cast<int>(blockIdx.x) >= pass.blocks[blockIdx.y]) return;
{}{}}}
)",
                     structs, exits_, cases);
}

}  // namespace hogpen::fused
