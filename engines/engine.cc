#include "engines/engine.h"

#include <algorithm>

namespace hogpen {

std::unique_ptr<InputBuffer> Engine::MakeInputBuffer(const InputBufferSpec& spec) {
  return std::make_unique<InputBuffer>(spec, spec.InputOf(model().architecture()));
}

void Engine::AddToWeights(std::span<const float> change) {
  const std::span<float> weights = model().weights(Weights::kOnline);
  for (size_t i = 0; i < weights.size(); ++i) weights[i] += change[i];
  model().MarkChanged(Weights::kOnline);
}

void Engine::CopyWeights(Weights from, Weights to) { SetWeights(to, model().weights(from)); }

void Engine::SetWeights(Weights which, std::span<const float> values) {
  std::ranges::copy(values, model().weights(which).begin());
  model().MarkChanged(which);
}

}  // namespace hogpen
