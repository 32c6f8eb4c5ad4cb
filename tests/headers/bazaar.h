// Every kind of part, with a mask and info. Its arithmetic is exact, so a GPU gives the host's
// bits.
#include "hogpen_env.h"

struct Bazaar {
  using Part = hogpen::SpacePart;
  static constexpr int kSide = hogpen::Option("side", 3);
  static constexpr int kBad = hogpen::Option("bad_at", -1);
  static constexpr float kPrize = hogpen::Option("prize", 1.0F);

  static constexpr std::array kObservationParts = {
      Part::Floats("price", {2}), Part::Pixels("map", {1, kSide, kSide}),
      Part::Discrete("stalls", 3, 2), Part::Flags("open", 3)};
  static constexpr std::array kActionParts = {
      Part::Floats("bid", {2}, 2, 6), Part::Discrete("stall", 3, 2), Part::Flags("leave", 1)};
  static constexpr std::array kInfoNames = {"step", "odd", "illegal", "prize"};

  HOGPEN_ANY_DEVICE void Reset(hogpen::Chance& chance) { Shuffle(chance); }

  HOGPEN_ANY_DEVICE hogpen::Outcome Step(const float* bid, const int64_t* stall,
                                         const int64_t* leave, hogpen::Chance& chance) {
    illegal = stall[0] == closed || (*leave == 1 && steps < 3) || bid[0] < 2 || bid[1] > 6;
    const float reward = (stall[1] == best ? kPrize : 0) + (bid[0] > bid[1] ? 0.25F : 0);
    Shuffle(chance);
    return {.reward = reward, .terminated = *leave == 1 && best == 0, .truncated = ++steps == 7};
  }

  HOGPEN_ANY_DEVICE void Observe(float* price, uint8_t* map, int64_t* stalls, int64_t* open) const {
    price[0] = static_cast<float>(steps);
    price[1] = static_cast<float>(best) - 4;
    for (int i = 0; i < kSide * kSide; ++i) map[i] = (37 * i * (closed + 1)) % 256;
    stalls[0] = steps == kBad ? 3 : closed;
    stalls[1] = best;
    for (int i = 0; i < 3; ++i) open[i] = i != closed ? 1 : 0;
  }

  HOGPEN_ANY_DEVICE void ActionMask(bool* legal) const {
    for (int i = 0; i < 8; ++i) legal[i] = i != closed && (i < 7 || steps >= 3);
  }

  HOGPEN_ANY_DEVICE void Info(double* numbers) const {
    numbers[0] = steps;
    if (steps % 2 == 1) numbers[1] = 5;
    numbers[2] = illegal ? 1 : 0;
    numbers[3] = kPrize;
  }

  HOGPEN_ANY_DEVICE void Shuffle(hogpen::Chance& chance) {
    closed = chance.Below(3);
    best = chance.Below(3);
  }

  int closed = 0;
  int best = 0;
  int steps = 0;
  bool illegal = false;
};

HOGPEN_ENVIRONMENT(Bazaar)
