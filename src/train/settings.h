// What a user says to a training run, and hears from it. docs/training.md explains each setting.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/geometry.h"

namespace facemill::train {

struct Settings {
  enum class Framing : std::uint8_t { automatic, picture, face };
  enum class Weighting : std::uint8_t { none, automatic, given };

  std::string folder;
  std::string manifest;  ///< NAME.json. NAME.onnx and NAME.checkpoint go beside it.
  std::string from;      ///< A model's name, its manifest or its file. Empty for the built-in network.
  std::string detector;  ///< Empty for the default.

  int steps = 0;
  int batch = 0;
  int width = 0;  ///< Of the built-in network.
  std::optional<Size> size;
  Framing framing = Framing::automatic;
  std::optional<float> rate;
  std::optional<float> weight_decay;
  Weighting weighting = Weighting::none;
  std::vector<float> class_weights;
  std::optional<int> ignored_label;
  float augmentation = 1;
  float paste = 0;  ///< The chance of each kind of patch from another picture.
  bool mirror = true;
  std::vector<std::pair<int, int>> swaps;  ///< Classes or points that mirroring exchanges. Empty: found out.
  float validation = 0;                    ///< The share of the pictures to keep out of training.
  std::uint64_t seed = 0;

  int report_every = 0;
  bool resume = false;
  bool replace = false;
  int threads = 1;  ///< For reading files.
};

/// How a model does on the pictures kept out of training.
struct Score {
  float loss = 0;
  std::optional<float> f1;     ///< The mean over the classes that occur, the background aside.
  std::optional<float> error;  ///< The points' mean distance from the labels, in pixels of the input.
};

struct Report {
  int step = 0;
  float loss = 0;          ///< The mean since the last report.
  float step_seconds = 0;  ///< Likewise, without the time that reports take.
  std::optional<Score> validation;
};

struct Observer {
  std::function<void(const std::string&)> notice = [](const std::string&) {};
  /// A fault in the data. The run ends once all have been told.
  std::function<void(const std::string&)> problem = [](const std::string&) {};
  /// Called before the first step, from when on an interruption leaves a checkpoint.
  std::function<void()> started = [] {};
  /// Called once the checkpoint has been written.
  std::function<void(const Report&)> report = [](const Report&) {};
  /// Asked after each step.
  std::function<bool()> interrupted = [] { return false; };
};

}  // namespace facemill::train
