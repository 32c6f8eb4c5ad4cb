// What each subcommand does. Each returns the exit status, or throws.
#ifndef HOGPEN_CLI_COMMANDS_H_
#define HOGPEN_CLI_COMMANDS_H_

#include <string>
#include <vector>

#include "common/config/config.h"

namespace hogpen {

struct TuneSettings;

inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

struct ConfigArguments {
  std::string file;
  std::vector<std::string> overrides;
};

struct RunArguments {
  bool report = true;
  bool resume = false;
  bool progress = true;
  double launched_at = 0;  // By Now().
  Caller caller;
};

// An empty `folder` means a new one under runs/.
int RunCommand(const ConfigArguments& arguments, const std::string& folder,
               const RunArguments& run);
int SweepCommand(const ConfigArguments& arguments, const std::string& folder);
int TuneCommand(const ConfigArguments& arguments, const TuneSettings& settings,
                const std::string& folder);
int SearchCommand(const ConfigArguments& arguments, const std::string& folder);
// An empty `page` means the folder's own.
int ReportCommand(const std::vector<std::string>& folders, const std::string& page);
// For hogpen.compare.
int GroupsCommand(const std::vector<std::string>& folders);
int InputsCommand(const ConfigArguments& arguments);
int CheckCommand(const ConfigArguments& arguments);
int KeysCommand(bool markdown);
int SchemaCommand();

}  // namespace hogpen

#endif  // HOGPEN_CLI_COMMANDS_H_
