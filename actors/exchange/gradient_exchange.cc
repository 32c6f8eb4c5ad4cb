#include "actors/exchange/gradient_exchange.h"

#include <algorithm>

namespace hogpen {

GradientExchange::GradientExchange(int actors, int64_t gradient_size)
    : gradient_size_(gradient_size), boxes_(actors), gradients_(actors * gradient_size) {}

void GradientExchange::Empty(int actor) const {
  boxes_[actor].full.store(false, std::memory_order_release);
  boxes_[actor].emptied.Ring();
}

void GradientExchange::Outbox::Post(std::span<const float> gradient, GradientLabel label) {
  Box& box = exchange_.boxes_[actor_];
  const std::span<float> to = exchange_.gradient(actor_);
  std::fill(std::ranges::copy(gradient, to.begin()).out, to.end(), 0.0F);
  box.label = label;
  box.full.store(true, std::memory_order_release);
  exchange_.work().Ring();
}

void GradientExchange::Outbox::Wait() {
  exchange_.boxes_[actor_].emptied.Wait([this] { return Ready(); });
}

}  // namespace hogpen
