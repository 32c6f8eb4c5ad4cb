#include "models/shared/shared_moments.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace hogpen {

SharedMoments::SharedMoments(int actors, int64_t features)
    : features_(features),
      copy_size_(Moments::NumberCount(features)),
      versions_(kFirstActor + actors),
      values_(2 * copy_size_ * versions_.items().size()) {}

std::span<double> SharedMoments::Copy(int part, uint64_t version) const {
  return values_.items().subspan(((2 * part) + (version % 2)) * copy_size_, copy_size_);
}

Moments SharedMoments::Get(int part) const {
  std::vector<double> numbers(copy_size_);
  // A number from a later write follows a later version, which the second load then sees.
  for (uint64_t version = versions_[part].load(), seen = ~version; version != seen;) {
    std::ranges::transform(Copy(part, version), numbers.begin(), [](double& place) {
      return std::atomic_ref(place).load(std::memory_order_acquire);
    });
    seen = std::exchange(version, versions_[part].load());
  }
  return Moments::FromNumbers(numbers);
}

void SharedMoments::Set(int part, const Moments& moments) const {
  const uint64_t next = versions_[part].load() + 1;
  auto place = Copy(part, next).begin();
  for (const double number : moments.ToNumbers())
    std::atomic_ref(*place++).store(number, std::memory_order_release);
  versions_[part].store(next);
}

void SharedMoments::Inherit(const Moments& moments) const {
  for (const Part part : {kSnapshot, kSettled, kInherited}) Set(part, moments);
}

void SharedMoments::Add(int actor, const Moments& moments) const {
  Moments own = Get(kFirstActor + actor);
  own.Merge(moments);
  Set(kFirstActor + actor, own);
}

Moments SharedMoments::SumFrom(int first) const {
  Moments sum(features_);
  for (int part = first; part < std::ssize(versions_.items()); ++part) sum.Merge(Get(part));
  return sum;
}

}  // namespace hogpen
