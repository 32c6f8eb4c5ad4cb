// The names in a run's folder. docs/runs.md says what each holds.
#ifndef HOGPEN_LEARNER_SAVING_RUN_FILES_H_
#define HOGPEN_LEARNER_SAVING_RUN_FILES_H_

namespace hogpen {

inline constexpr const char* kConfigFile = "config.yaml";
inline constexpr const char* kEditedFile = "config.edited.yaml";
inline constexpr const char* kLaunchedFile = ".launched.yaml";
inline constexpr const char* kMetricsFile = "metrics.jsonl";
inline constexpr const char* kChangesFile = "changes.jsonl";
inline constexpr const char* kModelFile = "model.safetensors";
inline constexpr const char* kBestFile = "best.safetensors";
inline constexpr const char* kResultFile = "result.json";
inline constexpr const char* kTraceFile = "trace.json.gz";
inline constexpr const char* kCheckpointFolder = "checkpoints";
inline constexpr const char* kReplayFile = "replay.bin";  // In that one.
inline constexpr const char* kOpponentFolder = "opponents";
inline constexpr const char* kTeamFolder = "teams";
inline constexpr const char* kEarlierFolder = "earlier";

// The reason in the result.json of a run that got kStopRequest.
inline constexpr const char* kStoppedByCallback = "callback";

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SAVING_RUN_FILES_H_
