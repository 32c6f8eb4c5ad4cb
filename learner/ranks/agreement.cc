#include "learner/ranks/agreement.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>
#include <string_view>

#include "common/error.h"
#include "common/machine/cpu_affinity.h"
#include "common/version.h"
#include "keys/config_keys.h"
#include "keys/config_writer.h"
#include "learner/planning/initial_model.h"
#include "learner/ranks/records.h"
#include "learner/saving/checkpoint.h"

namespace hogpen {
namespace {

constexpr std::array<std::string_view, 4> kKeysOfAHost = {"device", "gym.path", "actors.pin",
                                                          "ranks.rendezvous"};

struct Start {
  int launch;
  bool restored;
  double seconds;
  int64_t updates;
  float rate_factor;
};

struct Place {
  std::array<char, 256> host{};
  cpu_set_t cores;
};

// The first byte of a message, before the text of an error.
enum Decision : char { kNo, kYes, kRefused, kFailed };

// A line for each.
std::string Settings(const Plan& plan) {
  const Config config = KeptConfig(plan);  // It names a model's files by their content.
  std::string text = fmt::format("hogpen {}\n", Version());
  for (const Key& key : Keys()) {
    if (!key.applies(config) || std::ranges::count(kKeysOfAHost, key.path) > 0) continue;
    text += fmt::format("{}={}\n", key.path, ValueOf(config, key.path));
  }
  return text + fmt::format("a model of {} floats\n", plan.architecture.flat_size());
}

// Every rank's, in their order.
std::vector<Moments> GatherMoments(RankGroup& group, const Moments& own) {
  std::vector<double> numbers = own.ToNumbers();
  const std::span bytes(reinterpret_cast<char*>(numbers.data()), numbers.size() * sizeof(double));
  std::vector<Moments> all;
  for (const std::string& message : group.GatherAlike({bytes.data(), bytes.size()})) {
    message.copy(bytes.data(), bytes.size());
    all.push_back(Moments::FromNumbers(numbers));
  }
  return all;
}

}  // namespace

Rank FindSharers(RankGroup& group) {
  Place own{.cores = AffinityMask()};
  gethostname(own.host.data(), own.host.size() - 1);
  const std::vector<std::string> places = group.GatherAlike(Records<Place>{own}.Bytes());
  Rank rank = group.rank();
  int before = 0;
  int sharers = 0;
  bool one_host = true;
  for (int other = 0; other < rank.count; ++other) {
    Place place = Records<Place>::From(places[other]).header;
    CPU_AND(&place.cores, &place.cores, &own.cores);
    one_host &= place.host == own.host;
    if (place.host != own.host || CPU_COUNT(&place.cores) == 0) continue;
    before += other < rank.index ? 1 : 0;
    ++sharers;
  }
  // Left to itself, NCCL would listen on an outer interface.
  if (const char* named = std::getenv("GLOO_SOCKET_IFNAME"); named != nullptr || one_host)
    setenv("NCCL_SOCKET_IFNAME", named != nullptr ? named : "lo", /*overwrite=*/0);
  if (sharers >= rank.sharing_count) return rank;
  rank.sharing_index = before;
  rank.sharing_count = sharers;
  return rank;
}

void RequireSameSettings(RankGroup& group, const Plan& plan) {
  const std::vector<std::string> settings = group.Gather(Settings(plan));
  for (size_t rank = 1; rank < settings.size(); ++rank) {
    std::istringstream first(settings[0]);
    std::istringstream other(settings[rank]);
    for (std::string expected, got; std::getline(first, expected) && std::getline(other, got);) {
      if (got == expected) continue;
      throw UsageError(fmt::format(
          "rank {} has {}, but rank 0 has {}; give all ranks the same, and set a key whose "
          "\"auto\" differs between their hosts",
          rank, got, expected));
    }
  }
}

bool FirstRankDecides(RankGroup* group, const std::function<bool()>& decide) {
  if (group == nullptr) return decide();
  std::string message(1, kNo);
  try {
    if (group->rank().index == 0 && decide()) message[0] = kYes;
  } catch (const std::exception& error) {
    message[0] = dynamic_cast<const UsageError*>(&error) != nullptr ? kRefused : kFailed;
    message += error.what();
  }
  message = group->Gather(message).front();
  if (message[0] == kRefused) throw UsageError("rank 0: " + message.substr(1));
  if (message[0] == kFailed) throw RunError("rank 0: " + message.substr(1));
  return message[0] == kYes;
}

Resumption ShareStart(RankGroup& group, const Config& config, const SharedModel& model,
                      Resumption resumption) {
  const Records<Start> own{{resumption.launch, resumption.restored, resumption.state.seconds,
                            model.updates(), model.rate_factor()},
                           resumption.state.actors};
  const auto [start, actors] = Records<Start>::From(group.Gather(own.Bytes()).front());
  resumption.launch = start.launch;
  resumption.restored = start.restored;
  resumption.state = {start.seconds, actors};
  model.SetUpdates(start.updates);
  model.SetRateFactor(start.rate_factor);
  for (const auto& [prefix, buffer] : SavedBuffers(model, config.learn)) {
    std::ranges::copy(buffer, group.floats().begin());
    group.Broadcast();
    std::ranges::copy(group.floats(), buffer.begin());
  }
  for (const SharedMoments* moments : model.normalizers()) {
    if (moments->features() > 0) moments->Inherit(GatherMoments(group, moments->Sum()).front());
  }
  return resumption;
}

void ShareNormalizers(RankGroup& group, const SharedModel& model) {
  for (const SharedMoments* moments : model.normalizers()) {
    if (moments->features() == 0) continue;
    std::vector<Moments> ranks = GatherMoments(group, moments->OwnSum());
    ranks.erase(ranks.begin() + group.rank().index);
    Moments others(moments->features());
    for (const Moments& rank : ranks) others.Merge(rank);
    moments->Set(SharedMoments::kOtherRanks, others);
  }
}

}  // namespace hogpen
