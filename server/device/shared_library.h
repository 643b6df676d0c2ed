// A library that is loaded when it is first needed, and stays loaded.
#pragma once

#include <dlfcn.h>

#include "server/core/error.h"

namespace gridloomd {

class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_NOW)) {
    if (handle_ == nullptr) refuse(ErrorKind::invalid, "a library is missing: {}", dlerror());
  }

  template <class Function>
  Function find(const char* name) const {
    void* const found = dlsym(handle_, name);
    invariant(found != nullptr, name);
    return reinterpret_cast<Function>(found);
  }

 private:
  void* handle_;
};

}  // namespace gridloomd

#define GRIDLOOM_FIND(library, name) (library).find<decltype(&(name))>(#name)
