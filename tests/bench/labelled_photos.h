// Reads a labelled folder for the programs that fit the search's constants.
//
// FOLDER/labels.jsonl has a line for each photo: {"file": "a.jpg", "faces": [{"box": [x, y, width,
// height]}]}. A face with "ignore": true counts neither way.
#pragma once

#include <nlohmann/json.hpp>

#include "codec/image/decode.h"
#include "core/error.h"
#include "core/system/file.h"
#include "core/text.h"

namespace facemill::face {

/// A face counts, and is found, as in docs/accuracy.md.
constexpr float least_height = 16;
constexpr float hit_overlap = 0.4F;

struct Label {
  Box box;
  bool counts = true;
};

struct LabelledPhoto {
  Image image;
  std::vector<Label> labels;
};

/// Returns the odd-numbered photos, which are fitted on, and then the even-numbered ones, which are held out.
inline std::array<std::vector<LabelledPhoto>, 2> read_halves(const std::string& folder) {
  std::array<std::vector<LabelledPhoto>, 2> halves;
  const Bytes lines = read_file(folder + "/labels.jsonl");
  for (const std::string_view line : split(text_of(lines), '\n')) {
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    const auto labelled = nlohmann::json::parse(line);
    const Bytes file = read_file(folder + "/" + labelled.at("file").get<std::string>());
    LabelledPhoto photo{image::decode(file, image::probe(file))};
    for (const nlohmann::json& label : labelled.at("faces")) {
      const auto [x, y, width, height] = label.at("box").get<std::array<float, 4>>();
      photo.labels.push_back(
          {{x, y, width, height}, height >= least_height && !label.value("ignore", false)});
    }
    halves.at(halves[0].size() > halves[1].size() ? 1 : 0).push_back(std::move(photo));
  }
  if (halves[1].empty()) throw UsageError(folder + "/labels.jsonl must list two photos or more");
  return halves;
}

}  // namespace facemill::face
