#include "envs/gym/object_linker.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "common/error.h"

namespace hogpen {
namespace {

// These two are as in llvmlite/binding/orcjit.py.
struct LinkElement {
  enum Kind : uint8_t { kObject = 2, kLibrary = 3 };

  Kind kind;
  const char* value;
  size_t size;
};

struct SymbolAddress {
  const char* name;
  void* address;
};

using CreateJit = void*(void* machine, bool quiet, bool jit_link, const char** error);
using LinkLibrary = void*(void* jit, const char* name, const LinkElement* elements, size_t count,
                          const SymbolAddress* imports, size_t import_count, SymbolAddress* exports,
                          size_t export_count, const char** error);

template <typename Function>
Function* LinkerFunction(void* linker, const char* name) {
  void* const found = linker != nullptr ? dlsym(linker, name) : nullptr;
  if (found != nullptr) return reinterpret_cast<Function*>(found);
  throw RunError(fmt::format("cannot load the compiled class with llvmlite: {}", dlerror()));
}

}  // namespace

std::vector<void*> LinkObject(const std::string& library, std::string_view object,
                              const std::vector<const char*>& names) {
  void* const linker = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  LinkerFunction<void()>(linker, "LLVMPY_InitializeNativeTarget")();
  LinkerFunction<void()>(linker, "LLVMPY_InitializeNativeAsmPrinter")();
  const char* error = "";
  void* const jit = LinkerFunction<CreateJit>(linker, "LLVMPY_CreateLLJITCompiler")(
      nullptr, /*quiet=*/false, /*jit_link=*/true, &error);
  // A library without a name is this process.
  const std::array elements = {LinkElement{LinkElement::kObject, object.data(), object.size()},
                               LinkElement{LinkElement::kLibrary, "", 0}};
  std::vector<SymbolAddress> exports(names.size());
  std::ranges::transform(names, exports.begin(),
                         [](const char* name) { return SymbolAddress{name, nullptr}; });
  if (jit == nullptr || LinkerFunction<LinkLibrary>(linker, "LLVMPY_LLJIT_Link")(
                            jit, "environment", elements.data(), elements.size(), nullptr, 0,
                            exports.data(), exports.size(), &error) == nullptr) {
    throw RunError(fmt::format("cannot link the compiled class: {}", error));
  }
  std::vector<void*> addresses(names.size());
  std::ranges::transform(exports, addresses.begin(), &SymbolAddress::address);
  return addresses;
}

}  // namespace hogpen
