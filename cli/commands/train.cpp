#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>

#include "cli/commands/commands.h"
#include "cli/common_options.h"
#include "cli/exit_status.h"
#include "core/error.h"
#include "core/system/messages.h"
#include "core/system/signals.h"
#include "core/text.h"
#include "train/train.h"

namespace facemill::cli {
namespace {

constexpr int any_count = std::numeric_limits<int>::max();

const auto output_option =
    option::text({"--output", "FILE",
                  "The manifest to write, NAME.json; NAME.onnx and NAME.checkpoint go beside it", "", "-o"});
const auto from_option =
    option::text({"--from", "NAME|FILE",
                  "Fine-tune this model, manifest or ONNX or TFLite file instead of training a new U-Net"});
const auto steps_option = option::integer({"--steps", "N", "How many steps to take", "8800"}, 1, any_count);
const auto batch_option =
    option::integer({"--batch", "N", "How many examples each step sees", "16"}, 1, 4096);
const auto size_option = option::size(
    {"--size", "WxH|N",
     "The network's input; by default the model's own, up to 256 for masks, and 128 for points"});
const auto width_option = option::integer(
    {"--width", "N", "The channels of the U-Net's first level; multiples of 8 are fastest", "32"}, 1, 256);
const auto rate_option = option::number(
    {"--learning-rate", "RATE", "At its peak; by default 0.003, and 0.0003 with --from"}, 0, 10);
const auto decay_option =
    option::number({"--weight-decay", "RATE", "As in AdamW; by default 0.1, and 0 with --from"}, 0, 10);
const auto weights_option = option::numbers(
    {"--class-weights", "auto|W,W,...", "Weight the loss by class; auto favours small classes"});
const auto ignore_option =
    option::integer({"--ignore-label", "N", "The number that marks a mask's unlabelled pixels"}, 0, 65535);
const auto augment_option =
    option::number({"--augment", "STRENGTH",
                    "How much to turn, zoom, shift and recolour the pictures; 0 is not at all", "1"},
                   0, 3);
const auto paste_option = option::number(
    {"--paste", "CHANCE",
     "With masks, how often to paste in a rectangle, and a rare class, from other pictures", "0.3"},
    0, 1);
const auto mirror_option = option::list(
    {"--mirror", "auto|off|A:B,...", "Show mirror images too, swapping these classes or points", "auto"});
const auto framing_option = option::choice<train::Settings::Framing>(
    "--framing",
    {{"auto", train::Settings::Framing::automatic},
     {"picture", train::Settings::Framing::picture},
     {"face", train::Settings::Framing::face}},
    "Whether the masks are of whole pictures or of face crops", "auto");
const auto detector_option =
    option::text({"--detector", "NAME|FILE", "The detector that finds how faces are framed"});
const auto validation_option = option::number(
    {"--validation", "SHARE", "The share of the pictures to keep out of training and report on", "0.05"}, 0,
    0.9F);
const auto seed_option = option::integer(
    {"--seed", "N", "Decides the first weights, the split, the order and the augmentation", "0"}, 0,
    any_count);
const auto report_option =
    option::integer({"--report-every", "N",
                     "Steps between reports, each with a checkpoint; by default up to 500, or 50 on a CPU"},
                    1, any_count);
const auto resume_option =
    option::flag("--resume", "Go on from the checkpoint, or start afresh if there is none");
const auto replace_option = option::choice<bool>("--existing", {{"fail", false}, {"replace", true}},
                                                 "What to do if the outputs exist", "fail");
const auto quiet_option = option::flag("--quiet", "Print no notices and no summary");

std::vector<std::pair<int, int>> read_swaps(const Arguments& arguments) {
  std::vector<std::pair<int, int>> swaps;
  for (const std::string& pair : arguments[mirror_option]) {
    const std::vector<std::string_view> sides = split(pair, ':');
    const std::optional<int> first = parse_number(sides.front(), 0, any_count);
    const std::optional<int> second = parse_number(sides.back(), 0, any_count);
    if (sides.size() != 2 || !first || !second)
      arguments.refuse(mirror_option, "auto, off or pairs of numbers such as 0:1,3:4");
    swaps.emplace_back(*first, *second);
  }
  return swaps;
}

void read_class_weights(const Arguments& arguments, train::Settings& settings) {
  if (!arguments.given(weights_option)) return;
  settings.weighting = train::Settings::Weighting::automatic;
  if (arguments.spelled(weights_option) == "auto") return;
  settings.weighting = train::Settings::Weighting::given;
  settings.class_weights = arguments[weights_option];
  const auto [least, most] =
      std::minmax_element(settings.class_weights.begin(), settings.class_weights.end());
  if (*least < 0 || *most == 0) arguments.refuse(weights_option, "weights of 0 or more, not all 0");
}

train::Settings read_settings(const Arguments& arguments) {
  if (arguments.operands.size() != 1 || !arguments.given(output_option))
    throw UsageError("train takes one folder and -o, as in: facemill train faces/ -o parts.json");
  if (arguments.given(from_option) && arguments.given(width_option))
    throw UsageError("--width is for the built-in network, so it cannot go with --from");
  train::Settings settings{.folder = arguments.operands[0],
                           .manifest = arguments[output_option],
                           .steps = arguments[steps_option],
                           .batch = arguments[batch_option],
                           .width = arguments[width_option],
                           .framing = arguments[framing_option],
                           .augmentation = arguments[augment_option],
                           .paste = arguments[paste_option],
                           .mirror = arguments.spelled(mirror_option) != "off",
                           .validation = arguments[validation_option],
                           .seed = static_cast<std::uint64_t>(arguments[seed_option]),
                           .resume = arguments.given(resume_option),
                           .replace = arguments[replace_option]};
  if (arguments.given(from_option)) settings.from = arguments[from_option];
  if (arguments.given(detector_option)) settings.detector = arguments[detector_option];
  if (arguments.given(size_option)) settings.size = arguments[size_option];
  if (settings.size && std::max(settings.size->width, settings.size->height) > 4096)
    arguments.refuse(size_option, "sides up to 4096");
  settings.rate = arguments.if_given(rate_option);
  settings.weight_decay = arguments.if_given(decay_option);
  settings.ignored_label = arguments.if_given(ignore_option);
  if (arguments.given(report_option)) settings.report_every = arguments[report_option];
  if (settings.mirror && arguments.spelled(mirror_option) != "auto") settings.swaps = read_swaps(arguments);
  read_class_weights(arguments, settings);
  return settings;
}

void print_report(const train::Report& report) {
  std::string line = fmt::format(R"({{"v":1,"step":{},"loss":{:.5g},"step_ms":{:.2f})", report.step,
                                 report.loss, 1000 * report.step_seconds);
  if (const auto& score = report.validation) {
    line += fmt::format(R"(,"validation":{{"loss":{:.5g})", score->loss);
    if (score->f1) line += fmt::format(R"(,"f1":{:.4f})", *score->f1);
    if (score->error) line += fmt::format(R"(,"error":{:.3f})", *score->error);
    line += '}';
  }
  fmt::print("{}}}\n", line);
  std::fflush(stdout);
}

int run_train(const Arguments& arguments) {
  const auto began = std::chrono::steady_clock::now();
  train::Settings settings = read_settings(arguments);
  const train::Paths paths(settings.manifest);
  if (arguments.given(quiet_option)) silence_notices();

  // Training keeps f32 throughout. Unless fp32 is asked for, convolutions multiply in TF32, which is as exact
  // as fp16.
  devices::Choice device = read_device(arguments);
  device.gpu.allow_tf32 = device.gpu.precision != DataType::f32;
  device.gpu.precision = DataType::f32;
  device.gpu.records = true;
  // A run that is resumed on another machine would find other choices in its cache, and end with other bits.
  device.gpu.autotune = device.gpu.autotune && arguments.given(autotune_option);
  const std::unique_ptr<Backend> backend = devices::open_one(device, true);
  settings.threads = device.threads;
  if (settings.report_every == 0)
    settings.report_every = std::clamp(settings.steps / 10, 1, backend->traits().name == "cpu" ? 50 : 500);

  const train::Observer observer{
      .notice = notice, .problem = say, .started = catch_signals, .report = print_report, .interrupted = [] {
        return pending_signal() != 0;
      }};
  if (!train::train(*backend, settings, observer)) {
    say(fmt::format("interrupted; the same command with --resume goes on from {}", paths.checkpoint));
    return by_signal + pending_signal();
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - began;
  notice(fmt::format("wrote {} and {} after {:.1f} s", paths.manifest, paths.weights, seconds.count()));
  return 0;
}

Options options() {
  return {output_option, from_option,    steps_option,    batch_option,      size_option,    width_option,
          rate_option,   decay_option,   weights_option,  ignore_option,     augment_option, paste_option,
          mirror_option, framing_option, detector_option, validation_option, seed_option,    report_option,
          resume_option, replace_option, quiet_option};
}

}  // namespace

Command train_command() {
  return {
      .usage =
          {.name = "train",
           .summary = "Train or fine-tune a segmenter or a landmarker",
           .description =
               "DIR holds images/, masks/ and classes.txt for a segmenter, or labels.jsonl with each face's "
               "points for a landmarker. FILE holds records, whose landmarks are the points. Every file is "
               "checked before training starts.\n"
               "Progress goes to stdout, a JSON object a line. The result is an ONNX file, and a manifest "
               "for --segmenter or --landmarker.",
           .options = options(),
           .examples = {{"Train a segmenter", "facemill train faces/ -o parts.json"},
                        {"Use it", "facemill segment photos/ --what parts --segmenter parts.json -o masks/"},
                        {"Fine-tune the person segmenter",
                         "facemill train portraits/ --from selfie --steps 500 -o person.json"}}},
      .operands = "DIR|FILE",
      .uses_device = true,
      .run = run_train,
  };
}

}  // namespace facemill::cli
