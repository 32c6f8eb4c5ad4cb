// What hogpen.train_many runs.
#ifndef HOGPEN_CLI_LAUNCH_H_
#define HOGPEN_CLI_LAUNCH_H_

#include <string>

#include "cli/commands.h"

namespace hogpen {

// `list` is a file of JSON with an object for each run: its "folder", its "seed" and its own
// "overrides". A run that fails says so in its folder, and not in the exit status.
int LaunchCommand(const ConfigArguments& arguments, const std::string& list, bool resume);

}  // namespace hogpen

#endif  // HOGPEN_CLI_LAUNCH_H_
