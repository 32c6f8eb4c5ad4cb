#include "envs/gym/compiled_class.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "common/files/input_file.h"
#include "envs/gym/gym_vector.h"
#include "envs/gym/object_linker.h"
#include "envs/native/native_environment.h"
#include "envs/native/native_vector.h"

namespace hogpen {
namespace {

using nlohmann::json;

constexpr int kHandoverVersion = 1;
constexpr int64_t kStateAlignment = 16;

constexpr const char* kRulesOnDevice = R"(
extern "C" __device__ int hogpen_class_reset(void*, void*, const void*, void* const*, uint8_t*);
extern "C" __device__ int hogpen_class_step(void*, void*, const void*, const void* const*,
                                            void* const*, uint8_t*, double*, void*);
namespace hogpen {{
struct LinkedCode {{
  template <typename... Arguments>
  static int reset(Arguments... arguments) {{ return hogpen_class_reset(arguments...); }}
  template <typename... Arguments>
  static int step(Arguments... arguments) {{ return hogpen_class_step(arguments...); }}
}};
using DeviceRules = ClassRules<LinkedCode>;
struct alignas({}) DeviceState {{ std::byte bytes[{}]; }};
}}
)";

struct HostCode {
  int (*reset)(void* state, Chance* chance, const void* constants, void* const* observation,
               uint8_t* mask);
  int (*step)(void* state, Chance* chance, const void* constants, const void* const* action,
              void* const* observation, uint8_t* mask, double* info, Outcome* outcome);
};

// Its files' contents, which no later change to the cache can take from a run.
class ClassFiles {
 public:
  explicit ClassFiles(const json& compiled)
      : linker_(compiled["linker"]),
        object_(ReadText(compiled["host"].get<std::string>())),
        first_state_(ReadText(compiled["state"].get<std::string>())) {
    namespace ipc = boost::interprocess;
    const std::string constants = compiled["constants"];
    // All processes then share the pages.
    if (std::filesystem::file_size(constants) > 0)
      constants_ = {ipc::file_mapping(constants.c_str(), ipc::read_only), ipc::read_only};
  }

  std::span<const std::byte> first_state() const { return std::as_bytes(std::span(first_state_)); }
  std::span<const std::byte> constants() const {
    return {static_cast<const std::byte*>(constants_.get_address()), constants_.get_size()};
  }

  // A process links the code when it first asks.
  BatchFunctions Functions() {
    const std::scoped_lock lock(mutex_);
    if (!rules_) {
      const auto found = LinkObject(linker_, object_, {"hogpen_class_reset", "hogpen_class_step"});
      rules_ = {constants().data(),
                {reinterpret_cast<decltype(HostCode::reset)>(found[0]),
                 reinterpret_cast<decltype(HostCode::step)>(found[1])}};
    }
    return BatchFunctionsOf(*rules_);
  }

 private:
  std::string linker_;
  std::string object_;
  std::string first_state_;
  boost::interprocess::mapped_region constants_;
  std::mutex mutex_;
  std::optional<ClassRules<HostCode>> rules_;
};

// The class's own `render`, in a worker that is shown each state.
Painter PainterInPython(const PythonWorker::Launch& launch, const std::string& setup,
                        int64_t state_bytes) {
  const auto memory = std::make_shared<MappedFile>(state_bytes);
  const auto worker = std::make_shared<PythonWorker>(launch, setup, memory->file());
  worker->Finish();
  return [memory, worker](std::span<const std::byte> state) {
    std::ranges::copy(state, memory->bytes().begin());
    return DrawInWorker(*worker);
  };
}

}  // namespace

void StepNatively(const json& compiled, const PythonWorker::Launch& launch, json setup,
                  EnvironmentKind& kind) {
  if (compiled["version"] != kHandoverVersion) {
    throw UsageError(
        "its class was compiled by another version of the hogpen package than this program's; "
        "install the two together");
  }
  const auto files = std::make_shared<ClassFiles>(compiled);
  const int64_t units = (std::ssize(files->first_state()) + kStateAlignment - 1) / kStateAlignment;
  NativeEnvironment native{.from_python = true,
                           .state_bytes = std::max<int64_t>(units, 1) * kStateAlignment,
                           .first_state = files->first_state(),
                           .constants = files->constants(),
                           .memory = files,
                           .info = compiled["info"],
                           .faults = compiled["faults"]};
  native.device_source.text = fmt::format(kRulesOnDevice, kStateAlignment, native.state_bytes);
  if (const json& device = compiled["device"]; device.is_null()) {
    const json why = compiled.value("host_only", json());
    native.host_only = why.is_string() ? why.get<std::string>() : "it was not compiled for a GPU";
  } else {
    native.device_source.linked = device.is_array() ? device : json::array({device});
  }
  kind.native = std::make_shared<NativeEnvironment>(std::move(native));
  kind.foreign = true;
  setup.update({{"shows", true}, {"compiled", compiled}});
  kind.make = [spaces = kind, files, launch, shows = setup.dump()](const VectorSpec& spec) {
    return MakeNativeVector(
        spaces, spec, files->Functions(),
        spec.pictures ? PainterInPython(launch, shows, spaces.native->state_bytes) : nullptr);
  };
}

}  // namespace hogpen
