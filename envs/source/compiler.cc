#include "envs/source/compiler.h"

#include <string>
#include <utility>
#include <vector>

#include "common/files/cache.h"
#include "common/files/input_file.h"
#include "common/files/output_file.h"
#include "common/process/build_folder.h"
#include "envs/source/device_source.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

void Compile(const BuildFolder& build, std::vector<std::string> words) {
  // Without fused multiply-adds, every machine gives the same transitions.
  words.insert(words.begin(),
               {"-O3", "-ffp-contract=off", "-fvisibility=hidden", "-Werror=return-type"});
  build.Compile(std::move(words));
}

// Under the name that users write, and the one that the built-in environments have.
fs::path WriteHeaders(const fs::path& cache, const BuildFolder& build) {
  const std::string text(JoinedHeaders());
  fs::path folder = cache / ("include-" + Fingerprint(text));
  for (const fs::path& file : {folder / "hogpen_env.h", folder / "envs/source/hogpen_env.h"}) {
    if (fs::exists(file)) continue;
    MakeFolder(file.parent_path());
    // Not in place, as several processes may be at it.
    WriteAtomically(build.File("header"), text);
    fs::rename(build.File("header"), file);
  }
  return folder;
}

}  // namespace

CompiledHeader CompileEnvironment(const fs::path& header, const std::string& options,
                                  double seconds) {
  const fs::path cache = CacheFolder("environments");
  const BuildFolder build(cache, seconds);
  // The text that is named is the text that is compiled, whatever happens to the files meanwhile.
  const std::string whole = build.File("whole.ii");
  Compile(build, {"-E", "-DHOGPEN_AS_LIBRARY",
                  options.empty() ? "-UHOGPEN_OPTIONS" : "-DHOGPEN_OPTIONS=" + options, "-I",
                  WriteHeaders(cache, build), "-x", "c++", header, "-o", whole});
  CompiledHeader compiled{.code = ReadText(whole)};
  compiled.library = cache / (Fingerprint(compiled.code) + ".so");
  if (fs::exists(compiled.library)) return compiled;
  Compile(build, {"-shared", "-Wl,--no-undefined", whole, "-o", build.File("new.so")});
  fs::rename(build.File("new.so"), compiled.library);
  return compiled;
}

}  // namespace hogpen
