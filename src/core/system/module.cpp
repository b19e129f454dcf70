#include "core/system/module.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "core/error.h"
#include "core/paths.h"
#include "core/system/file_system.h"

namespace facemill {

const void* open_module(const std::string& name) {
  const std::string folder(folder_of(canonical_path("/proc/self/exe")));
  const std::string file = fmt::format("facemill-{}.so", name);
  std::string path = join(folder, file);
  if (!exists(path)) path = absolute_path(join(join(folder, FACEMILL_MODULE_FOLDER), file));
  void* const module = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const void* const entry = module != nullptr ? dlsym(module, ("facemill_" + name).c_str()) : nullptr;
  if (entry == nullptr) throw FatalError(fmt::format("the installation is incomplete: {}", dlerror()));
  return entry;
}

}  // namespace facemill
