// What an earlier launch of a run chose, for whatever goes on with that run or describes it.
#ifndef HOGPEN_KEYS_CHOICES_H_
#define HOGPEN_KEYS_CHOICES_H_

#include <cstdint>
#include <vector>

#include "common/config/config.h"
#include "keys/config_reader.h"

namespace hogpen {

// The run as it was resolved: what it was given, and what it chose.
Config AsLaunched(const ConfigFile& stored);

enum class Keep : uint8_t {
  kLearning,  // Where and how fast it runs is chosen anew, for the machine that it is on now.
  kAll,
};

// Gives each key that `config` leaves open the value that was chosen for it in `stored`. Does
// nothing if `config` names another algorithm.
void KeepChoices(const ConfigFile& stored, Keep which, Config& config);

// The settings that hold `given` to the suited defaults that `resolved` has. The runs of a sweep or
// a search take them, so that they differ only in the keys that are tried.
std::vector<Setting> SuitedSettings(const Config& resolved, const Config& given);

bool SameValues(const std::vector<Setting>& some, const std::vector<Setting>& others);

// Has those keys count as given.
void AdoptKept(Config& config);

}  // namespace hogpen

#endif  // HOGPEN_KEYS_CHOICES_H_
