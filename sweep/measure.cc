#include "sweep/measure.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <system_error>
#include <thread>

#include "common/clock.h"
#include "common/error.h"
#include "common/files/output_file.h"
#include "common/process/child_process.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "sweep/process_tree.h"
#include "sweep/results_json.h"
#include "sweep/run_curves.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

constexpr auto kPoll = std::chrono::milliseconds(50);
// Readings are spaced to take about 1% of a core each, but short runs still need a few.
constexpr double kRestPerWork = 100;
constexpr double kLongestRest = 0.25;
// CPU time comes in ticks of 10 ms, so a shorter span says little.
constexpr double kShortestCpuSpan = 0.1;
constexpr int kCannotExecute = 127;
constexpr const char* kRequestFile = "request.yaml";
constexpr const char* kOutputFile = "output.txt";

double NextReading(double began) {
  const double now = Now();
  return now + std::min(kLongestRest, kRestPerWork * (now - began));
}

void Raise(std::optional<double>& peak, std::optional<double> value) {
  if (value > 0) peak = std::max(peak, value);
}

// Between fork and exec, so it allocates nothing.
int Execute(const char* const* arguments, const char* output) {
  // In a group of its own, Ctrl-C and Ctrl-Z reach the caller alone and cannot spoil a sample.
  setpgid(0, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const int file = open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (file >= 0 && dup2(file, STDOUT_FILENO) >= 0 && dup2(file, STDERR_FILENO) >= 0) {
    execv(arguments[0], const_cast<char* const*>(arguments));
  }
  return kCannotExecute;
}

std::string LastLine(const fs::path& file) {
  std::ifstream stream(file);
  std::string last;
  for (std::string line; std::getline(stream, line);) {
    if (!line.empty()) last = line;
  }
  return last;
}

std::string DescribeFailure(int status, const fs::path& output) {
  if (status == 0) return "";
  const std::string last = LastLine(output);
  return DescribeEnding(status) + (last.starts_with("error: ") ? last.substr(last.find(':')) : "");
}

}  // namespace

// Follows what a run uses. Make it before the run starts.
class MeasuredRun::Usage {
 public:
  Usage(const DeviceSetting& device, const GpuMonitor& gpus)
      : device_(device),
        gpus_(gpus),
        idle_gpu_(device.gpu ? gpus.DeviceBytes(device.index) : std::nullopt) {}

  void Read(pid_t root) {
    double began = Now();
    if (began < next_tree_) return;
    const ProcessTree tree = ReadProcessTree(root);
    cpu_.push_back({began - launched_, tree.cpu_seconds});
    next_tree_ = NextReading(began);
    began = Now();
    if (began < next_memory_) return;
    Raise(memory_, ProportionalBytes(tree.members));
    if (idle_gpu_) {
      Raise(gpu_processes_, gpus_.ProcessBytes(device_.index, tree.members));
      Raise(gpu_device_, gpus_.DeviceBytes(device_.index).value_or(0) - *idle_gpu_);
    }
    last_memory_ = began - launched_;
    next_memory_ = NextReading(began);
  }

  double seconds() const { return Now() - launched_; }

  void Fill(Measurement& measurement) const {
    // Readings from start-up alone would understate a short run.
    if (!measurement.run || last_memory_ < measurement.run->startup_seconds) return;
    measurement.memory_bytes = memory_;
    measurement.gpu_memory_bytes = gpu_processes_ ? gpu_processes_ : gpu_device_;
    if (measurement.gpu_memory_bytes) {
      measurement.gpu_memory_source = gpu_processes_ ? "processes" : "device";
    }
    const double start = measurement.run->startup_seconds;
    const auto first = std::ranges::lower_bound(cpu_, start, {}, &CpuReading::at);
    const auto end =
        std::ranges::upper_bound(cpu_, start + measurement.run->seconds, {}, &CpuReading::at);
    if (end - first < 2) return;
    const CpuReading& last = *(end - 1);
    if (last.at - first->at < kShortestCpuSpan) return;
    measurement.cpu_cores = (last.used - first->used) / (last.at - first->at);
  }

 private:
  struct CpuReading {
    double at;  // Seconds since the launch.
    double used;
  };

  DeviceSetting device_;
  const GpuMonitor& gpus_;
  std::optional<double> idle_gpu_;
  double launched_ = Now();
  double next_tree_ = 0;
  double next_memory_ = 0;
  double last_memory_ = 0;  // Seconds since the launch.
  std::vector<CpuReading> cpu_;
  std::optional<double> memory_;
  std::optional<double> gpu_processes_;
  std::optional<double> gpu_device_;
};

MeasuredRun::MeasuredRun(const std::string& yaml, const DeviceSetting& device,
                         const fs::path& folder, const GpuMonitor& gpus, SharedGpu* shared)
    // Absolute, so that no path reads as an option.
    : folder_(fs::absolute(folder)) {
  fs::remove_all(folder_);
  fs::create_directories(folder_);
  const fs::path request = folder_ / kRequestFile;
  const fs::path output = folder_ / kOutputFile;
  const fs::path program = fs::read_symlink("/proc/self/exe");
  WritePrivately(request, yaml);
  if (shared != nullptr && AddTo(*shared)) return;
  const std::array<const char*, 7> arguments = {
      program.c_str(), "run", request.c_str(), "--out", folder_.c_str(), "--no-report", nullptr};
  usage_ = std::make_unique<Usage>(device, gpus);
  process_.emplace([&] { return Execute(arguments.data(), output.c_str()); });
}

MeasuredRun::~MeasuredRun() {
  if (hosted_ != nullptr) hosted_->Cancel();
}

bool MeasuredRun::AddTo(SharedGpu& shared) {
  try {
    Config config = ReadConfig(folder_ / kRequestFile, {});
    shared.host.Suit(config, shared.machine);
    Plan plan = Resolve(config, shared.machine);
    if (!GpuHost::Takes(plan)) return false;
    hosted_ = std::make_shared<SharedRun>(folder_);
    shared.host.Add(hosted_, std::move(plan), /*resume=*/false);
    return true;
  } catch (const std::runtime_error&) {
    return false;  // A process of its own reports that like any other failure.
  }
}

double MeasuredRun::seconds() const {
  return hosted_ != nullptr ? hosted_->seconds() : usage_->seconds();
}

std::optional<Measurement> MeasuredRun::Poll() {
  Measurement measurement;
  if (hosted_ != nullptr) {
    if (!hosted_->over()) return std::nullopt;
    measurement = ReadOutcome(folder_, hosted_->error());
  } else if (const std::optional<int> status = process_->Poll()) {
    measurement = ReadOutcome(folder_, DescribeFailure(*status, folder_ / kOutputFile));
    usage_->Fill(measurement);
  } else {
    usage_->Read(process_->pid());
    return std::nullopt;
  }
  measurement.wall_seconds = seconds();
  if (measurement.error.empty()) fs::remove(folder_ / kRequestFile);
  return measurement;
}

std::optional<Measurement> Measure(const Config& config, const fs::path& folder,
                                   const GpuMonitor& gpus, const std::function<bool()>& cancel) {
  MeasuredRun run(ToYaml(config), *config.device, folder, gpus);
  while (true) {
    std::this_thread::sleep_for(kPoll);
    std::optional<Measurement> measurement = run.Poll();
    // A scheduler signals every process of a job, and the run may be the first to react.
    if ((!measurement || !measurement->error.empty()) && cancel()) return std::nullopt;
    if (measurement) return measurement;
  }
}

Measurement ReadOutcome(const fs::path& folder, const std::string& failure) {
  Measurement measurement;
  try {
    measurement.run = ReadRunFigures(folder);
    measurement.curve = ReadCurves(folder).evaluation;
  } catch (const UsageError& error) {
    measurement.error = error.what();
  }
  if (measurement.run && measurement.run->status != "finished") {
    measurement.error = measurement.run->reason;
    if (measurement.run->status == "interrupted") measurement.error.insert(0, "interrupted by ");
  } else if (!failure.empty()) {
    measurement.error = failure;
  }
  return measurement;
}

void StopAt(const fs::path& folder, const Measurement& measurement) {
  throw RunError(folder.string() + ": " + measurement.error +
                 "; the same command goes on from here");
}

bool FailedByCircumstance(const Measurement& measurement) {
  const std::string& error = measurement.error;
  for (const int number : {ENOSPC, EDQUOT, EFBIG}) {
    if (error.find(std::generic_category().message(number)) != std::string::npos) return true;
  }
  if (measurement.run) return measurement.run->status == "interrupted";
  // With no room at all, a run can write neither its result nor its error.
  const std::string failed = DescribeEnding(W_EXITCODE(1, 0));
  return error.starts_with(kSharedProcess) || error == failed || error.starts_with(failed + ":") ||
         std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP}, [&](int signal) {
           return error == DescribeEnding(W_EXITCODE(0, signal));
         });
}

}  // namespace hogpen
