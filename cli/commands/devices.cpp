#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "core/system/resources.h"
#include "engine/devices/choice.h"
#include "engine/devices/devices.h"

namespace facemill::cli {
namespace {

int list_devices(const Arguments& /*arguments*/) {
  fmt::print("cpu     {} threads\n", usable_cores());
  const cuda::Inventory inventory = devices::list_gpus();
  if (inventory.gpus.empty()) fmt::print("no GPU: {}\n", inventory.why_none);
  for (const cuda::Gpu& gpu : inventory.gpus) {
    fmt::print("cuda:{:<2} {}, compute capability {}.{}, {} MiB, {} cuDNN\n", gpu.index, gpu.name, gpu.major,
               gpu.minor, gpu.memory >> 20U, inventory.has_cudnn() ? "with" : "without");
    const std::string obstacle = devices::obstacle_of(gpu, devices::try_gpu(gpu.index));
    if (!obstacle.empty()) fmt::print("        cannot be used: {}\n", obstacle);
  }
  return 0;
}

}  // namespace

Command devices_command() {
  return {.usage = {.name = "devices",
                    .summary = "List what --device can name",
                    .description = "Lists the CPU and each GPU, or says why no GPU can be used.",
                    .examples = {{"See whether the GPU is found", "facemill devices"}}},
          .run = list_devices};
}

}  // namespace facemill::cli
