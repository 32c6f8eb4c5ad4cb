// A header's arguments. They are known as it is compiled, so sizes may depend on them.
#ifndef HOGPEN_ENVS_SOURCE_OPTION_H_
#define HOGPEN_ENVS_SOURCE_OPTION_H_

#include <limits>

namespace hogpen {

// It is not constexpr, so the compiler's error has its name.
void TheValueInHeaderOptionsDoesNotFitTheTypeOfThisDefault();

// The value of `name` in header.options, or else the default, whose type it has.
template <typename Number>
consteval Number Option([[maybe_unused]] const char* name, Number otherwise) {
#ifdef HOGPEN_OPTIONS
  const struct {
    const char* name;
    double value;
  } options[] = {HOGPEN_OPTIONS};
  for (const auto& option : options) {
    int same = 0;
    while (name[same] != '\0' && name[same] == option.name[same]) ++same;
    if (name[same] != option.name[same]) continue;
    const bool whole = static_cast<Number>(0.5) != 0.5;
    if (option.value < std::numeric_limits<Number>::lowest() ||
        option.value > std::numeric_limits<Number>::max() ||
        (whole && static_cast<Number>(option.value) != option.value))
      TheValueInHeaderOptionsDoesNotFitTheTypeOfThisDefault();
    return static_cast<Number>(option.value);
  }
#endif
  return otherwise;
}

}  // namespace hogpen

#endif  // HOGPEN_ENVS_SOURCE_OPTION_H_
