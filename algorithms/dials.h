// The settings that may change while a run goes on: by a schedule, or at its caller's request.
#ifndef HOGPEN_ALGORITHMS_DIALS_H_
#define HOGPEN_ALGORITHMS_DIALS_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/config/config.h"
#include "common/process/shared_memory.h"

namespace hogpen {

inline constexpr auto kDialKeys = std::to_array<std::string_view>(
    {"learn.learning_rate", "learn.entropy_weight", "learn.value_weight", "learn.clip",
     "learn.epsilon.end", "learn.action_noise", "learn.target_entropy"});

// Make it before forking. Any process may then read or turn them.
class Dials {
 public:
  explicit Dials(std::map<std::string, Course> courses) : courses_(std::move(courses)) {}

  // Empty for a key that has no course, and has not been turned.
  std::optional<double> At(std::string_view key, int64_t step) const;
  // That ends its course.
  void Turn(std::string_view key, double value) const;

 private:
  struct Turned {
    std::atomic<bool> any;  // Stored after the value.
    std::atomic<double> value;
  };
  Turned& Of(std::string_view key) const;

  std::map<std::string, Course> courses_;
  SharedArray<Turned> turned_{kDialKeys.size()};
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_DIALS_H_
