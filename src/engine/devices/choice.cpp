#include "engine/devices/choice.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/cure.h"
#include "core/error.h"
#include "core/system/messages.h"
#include "engine/cpu/open.h"
#include "engine/devices/devices.h"

namespace facemill::devices {
std::string obstacle_of(const cuda::Gpu& gpu, const cuda::Trial& trial) {
  using enum cuda::Trial::Outcome;
  constexpr std::size_t least_free_mebibytes = 512;
  if (trial.outcome == cannot_open) return fmt::format("it is busy, full or barred: {}", trial.cause);
  if (trial.outcome == no_pools) return "it has no memory pools, which some virtual GPUs lack";
  if (trial.outcome == no_code) {
    return fmt::format(
        "this build has no code for compute capability {}.{}, or the driver is too old for it: {}", gpu.major,
        gpu.minor, trial.cause);
  }
  const std::size_t free = trial.free_memory >> 20U;
  return free < least_free_mebibytes ? fmt::format("only {} MiB of its memory are free", free) : "";
}

std::vector<int> Choice::gpus(bool worth_a_gpu, const Cards& cards) const {
  if (kind == Kind::cpu || (kind == Kind::automatic && !worth_a_gpu)) return {};
  const cuda::Inventory inventory = cards.list();
  std::vector<int> working;
  std::vector<std::string> obstacles;
  for (const cuda::Gpu& card : inventory.gpus) {
    if (kind == Kind::listed_gpus && std::count(listed.begin(), listed.end(), card.index) == 0) continue;
    const std::string obstacle = obstacle_of(card, cards.try_out(card.index));
    if (!obstacle.empty())
      obstacles.push_back(fmt::format("cuda:{} ({}) cannot be used: {}", card.index, card.name, obstacle));
    if (obstacle.empty()) working.push_back(card.index);
    if (obstacle.empty() && kind == Kind::automatic) break;
  }
  if (inventory.gpus.empty()) obstacles.push_back("no GPU: " + inventory.why_none);

  if (!obstacles.empty()) {
    const std::string why = fmt::format("{}", fmt::join(obstacles, "; "));
    if (kind == Kind::listed_gpus || (kind == Kind::all_gpus && working.empty()))
      throw DeviceError(with_cure(why, Cure::use_cpu));
    notice(working.empty() ? "working on the CPU; " + why : why);
  }
  for (const int index : listed) {
    if (std::count(working.begin(), working.end(), index) == 0)
      throw DeviceError(fmt::format("there is no cuda:{}; 'facemill devices' lists the GPUs", index));
  }
  return kind == Kind::listed_gpus ? listed : working;
}

std::unique_ptr<Backend> open_one(const Choice& choice, bool worth_a_gpu) {
  const std::vector<int> gpus = choice.gpus(worth_a_gpu);
  if (gpus.empty()) return cpu::open_backend(std::make_shared<cpu::ThreadPool>(choice.threads));
  if (gpus.size() > 1) throw UsageError(with_cure("this command works on one GPU", Cure::name_one_gpu));
  cuda::Options options = choice.gpu;
  options.device = gpus.front();
  return open_gpu(options);
}

}  // namespace facemill::devices
