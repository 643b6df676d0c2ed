// A compiled pass, loaded into this process.
#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <memory>

#include "kernels/abi.h"
#include "server/core/error.h"
#include "server/device/cpu_guard.h"

namespace gridloomd {

class CpuLibrary {
 public:
  using Entry = void (*)(const gridloom::abi::Header*);

  explicit CpuLibrary(const std::filesystem::path& binary)
      : handle_(dlopen(binary.c_str(), RTLD_NOW | RTLD_LOCAL), dlclose) {
    if (!handle_) refuse(ErrorKind::compile, "cannot load a compiled kernel: {}", dlerror());
  }

  Entry entry(const std::string& name) const {
    void* const found = dlsym(handle_.get(), name.c_str());
    invariant(found != nullptr, "a compiled kernel lacks its entry");
    return reinterpret_cast<Entry>(found);
  }

  static void call(Entry entry, abi::Header& header, abi::Fault& fault) {
    header.fault = &fault;
    std::pair call{entry, &header};
    call_guarded(
        header,
        [](void* given, int) {
          const auto& [function, argument] = *static_cast<decltype(call)*>(given);
          function(argument);
        },
        &call);
  }

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace gridloomd
