#include "engines/engine.h"

#include <algorithm>

namespace hogpen {

std::unique_ptr<InputBuffer> Engine::MakeInputBuffer(const InputBufferSpec& spec) {
  return std::make_unique<InputBuffer>(spec, model().architecture().input());
}

void Engine::CopyWeights(Weights from, Weights to) {
  std::ranges::copy(model().weights(from), model().weights(to).begin());
  model().MarkChanged(to);
}

}  // namespace hogpen
