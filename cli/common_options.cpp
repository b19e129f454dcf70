#include "cli/common_options.h"

#include "core/system/resources.h"
#include "core/text.h"

namespace facemill::cli {

namespace {

using Kind = devices::Choice::Kind;

std::optional<devices::Choice> parse_device(std::string_view text) {
  if (text == "auto") return {{Kind::automatic}};
  if (text == "cpu") return {{Kind::cpu}};
  if (text == "cuda:all") return {{Kind::all_gpus}};
  if (text == "cuda") return {{Kind::listed_gpus, {0}}};
  if (!text.starts_with("cuda:")) return {};
  devices::Choice choice{Kind::listed_gpus};
  for (const std::string_view index : split(text.substr(text.find(':') + 1), ',')) {
    const std::optional<int> gpu = parse_number(index, 0, 999);
    if (!gpu) return {};
    choice.listed.push_back(*gpu);
  }
  return choice;
}

const Option<devices::Choice> device_option{
    {"--device", "auto|cpu|cuda|cuda:all|cuda:N,...",
     "Where to compute; auto takes a GPU if there is one and the job repays its start-up", "auto"},
    parse_device,
    "auto, cpu, cuda, cuda:all or a list such as cuda:0,1"};
const auto precision_option =
    option::choice<DataType>("--precision", {{"fp32", DataType::f32}, {"fp16", DataType::f16}},
                             "What networks compute in on a GPU; the CPU always uses fp32", "fp16");
const auto threads_option = option::integer(
    {"--threads", "N", "How many host threads may be busy; by default, one for each core"}, 1, 1024);
const auto gpu_memory_option =
    option::amount({"--max-gpu-memory", "BYTES", "The most memory to allocate on each GPU, such as 4G"});

}  // namespace

Options device_options() {
  return {device_option, precision_option, autotune_option, threads_option, gpu_memory_option};
}

devices::Choice read_device(const Arguments& arguments) {
  devices::Choice choice = arguments[device_option];
  choice.gpu.precision = arguments[precision_option];
  choice.gpu.autotune = arguments[autotune_option];
  choice.gpu.max_memory = arguments.if_given(gpu_memory_option).value_or(0);
  choice.threads = arguments.if_given(threads_option).value_or(usable_cores());
  return choice;
}

}  // namespace facemill::cli
