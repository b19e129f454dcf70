// NVIDIA's libraries are opened on first use, so that a run that does not need them starts without them.
#pragma once

#include <string>

#include "core/error.h"

/// In a struct with a Library named `library`: declares a member that is the library's function of that name.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define FM_LIBRARY_FUNCTION(name) decltype(&::name) name = library.find<decltype(&::name)>(#name)

namespace facemill::cuda {

/// Stays loaded until the process ends.
class Library {
 public:
  /// Looks for lib<name>.so.<major> where the system's loader does, then in `folder`. Throws DeviceError.
  Library(const std::string& name, int major, const std::string& folder);

  /// Throws DeviceError if the library lacks the function.
  template <class Function>
  Function find(const char* name) const {
    return reinterpret_cast<Function>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;

  std::string file_;
  void* handle_;
};

/// The process's one `Api`, a struct of FM_LIBRARY_FUNCTIONs. Throws DeviceError if it cannot be loaded.
template <class Api>
const Api& loaded() {
  static const Api api;
  return api;
}

template <class Api>
bool can_load() {
  try {
    loaded<Api>();
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

}  // namespace facemill::cuda
