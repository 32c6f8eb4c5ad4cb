// The scalar operations of formulas, with their derivatives. This is their only definition.
//
// A row has the operation, its number of operands, its value, and then what the gradient `g` of
// its value `y` gives to each of the operands `a`, `b` and `c`.
//
// Each engine compiles the values for its own type: vectors of rows, source text, or tensors. For
// that it defines Where, Flag, Detach, Exp, Log and Tanh. The gradients are Terms.
#ifndef HOGPEN_OBJECTIVES_SCALARS_H_
#define HOGPEN_OBJECTIVES_SCALARS_H_

#include <cstdint>

#define HOGPEN_SCALARS(ROW)                                               \
  ROW(kCopy, 1, a, g)                                                     \
  ROW(kDetach, 1, Detach(a), 0)                                           \
  ROW(kNegate, 1, -a, -g)                                                 \
  ROW(kAbs, 1, Where(a < 0, -a, a), Select(Less(a, 0), -g, g))            \
  ROW(kExp, 1, Exp(a), (g * y))                                           \
  ROW(kLog, 1, Log(a), g / a)                                             \
  ROW(kTanh, 1, Tanh(a), g - (g * y * y))                                 \
  ROW(kAdd, 2, a + b, g, g)                                               \
  ROW(kSubtract, 2, a - b, g, -g)                                         \
  ROW(kMultiply, 2, (a * b), (g * b), (g * a))                            \
  ROW(kDivide, 2, a / b, g / b, -(g * y) / b)                             \
  ROW(kMin, 2, Where((a < b) | (a != a), a, b), Select(Less(a, b), g, 0), \
      Select(Less(a, b), 0, g))                                           \
  ROW(kMax, 2, Where((b < a) | (a != a), a, b), Select(Less(b, a), g, 0), \
      Select(Less(b, a), 0, g))                                           \
  ROW(kLess, 2, Flag(a < b), 0, 0)                                        \
  ROW(kEqual, 2, Flag(a == b), 0, 0)                                      \
  ROW(kSelect, 3, Where(a != 0, b, c), 0, Select(a, g, 0), Select(a, 0, g))

namespace hogpen {

#define HOGPEN_ROW(name, ...) name,
enum class Scalar : uint8_t { HOGPEN_SCALARS(HOGPEN_ROW) };
#undef HOGPEN_ROW

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_SCALARS_H_
