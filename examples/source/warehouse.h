// Each day, order a crate of one item that has room for it, or nothing. It has a mask, numbers in
// its info and an option, and the rules of examples/compiled/warehouse.py.
#ifndef HOGPEN_EXAMPLES_SOURCE_WAREHOUSE_H_
#define HOGPEN_EXAMPLES_SOURCE_WAREHOUSE_H_

#include "hogpen_env.h"

struct Warehouse {
  static constexpr int kItems = hogpen::Option("items", 8);
  static constexpr int kCapacity = 30;
  static constexpr int kCrate = 10;
  static constexpr int kDays = 60;

  static constexpr std::array kShape = {kItems};
  static constexpr int kActions = kItems + 1;
  static constexpr std::array kInfoNames = {"sold", "missed"};

  HOGPEN_ANY_DEVICE void Reset(hogpen::Chance& /*chance*/) {}

  HOGPEN_ANY_DEVICE hogpen::Outcome Step(int action, hogpen::Chance& chance) {
    int held = sold = missed = 0;
    for (int item = 0; item < kItems; ++item) {
      if (item == action) stock[item] += kCrate;
      const int wanted = Poisson(0.2F + (1.8F * item / std::max(kItems - 1, 1)), chance);
      const int sale = std::min(stock[item], wanted);
      held += stock[item] -= sale;
      sold += sale;
      missed += wanted - sale;
    }
    return {.reward = sold - (0.05F * held), .truncated = ++day == kDays};
  }

  HOGPEN_ANY_DEVICE void Observe(float* observation) const {
    for (const int units : stock) *observation++ = static_cast<float>(units) / kCapacity;
  }

  HOGPEN_ANY_DEVICE void ActionMask(bool* legal) const {
    for (const int units : stock) *legal++ = units + kCrate <= kCapacity;
    *legal = true;
  }

  HOGPEN_ANY_DEVICE void Info(double* numbers) const {
    numbers[0] = sold;
    numbers[1] = missed;
  }

  // By inversion. The bound is for a draw that rounding leaves above the whole sum.
  HOGPEN_ANY_DEVICE static int Poisson(float mean, hogpen::Chance& chance) {
    int count = 0;
    float left = chance.Uniform();
    for (float share = expf(-mean); left >= share && count < kCapacity; share *= mean / ++count)
      left -= share;
    return count;
  }

  std::array<int, kItems> stock{};
  int day = 0;
  int sold = 0;
  int missed = 0;
};

HOGPEN_ENVIRONMENT(Warehouse)

#endif  // HOGPEN_EXAMPLES_SOURCE_WAREHOUSE_H_
