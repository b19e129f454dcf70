// What the standards for ID photos ask about.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "core/keywords.h"
#include "vision/portrait/composition.h"

namespace facemill::portrait {

enum class Measure : std::uint8_t {
  head,
  room_above,
  eye_height,
  roll,
  yaw,
  pitch,
  eyes_open,
  eye_light,
  mouth_open,
  colour,
  exposure,
  burnt_out,
  sharpness,
  background_unevenness,
  background_lightness,
  background_tint,
  resolution,
  padded,
  head_cut,
  other_faces,
};

struct Rule : Keyword<Measure> {
  Range usual;  ///< Ours, for a strict preset that gives no figure.
  std::string_view too_low, too_high;
};

/// docs/id-photos.md has their units.
inline constexpr std::array<Rule, 20> rules{{
    {{"head", Measure::head}, {}, "the head is too small", "the head is too large"},
    {{"room_above", Measure::room_above},
     {.low = 1},
     "there is too little room above the head",
     "there is too much room above the head"},
    {{"eye_height", Measure::eye_height}, {}, "the eyes are too low", "the eyes are too high"},
    {{"roll", Measure::roll}, {-8, 8}, "the head is tilted", "the head is tilted"},
    {{"yaw", Measure::yaw}, {-10, 10}, "the head is turned", "the head is turned"},
    {{"pitch", Measure::pitch}, {-15, 15}, "the head is lowered", "the head is raised"},
    {{"eyes_open", Measure::eyes_open}, {.low = 0.13F}, "the eyes are not open", "the eyes are too wide"},
    {{"eye_light", Measure::eye_light},
     {.low = 0.42F},
     "the eyes are hidden, as by dark glasses",
     "the eyes are too bright"},
    {{"mouth_open", Measure::mouth_open}, {.high = 0.06F}, "the mouth is shut", "the mouth is open"},
    {{"colour", Measure::colour}, {.low = 0.02F}, "the photo is not in colour", "the photo is in colour"},
    {{"exposure", Measure::exposure}, {.low = 0.3F}, "the face is too dark", "the face is too bright"},
    {{"burnt_out", Measure::burnt_out}, {.high = 0.1F}, "the face is too dark", "the face is overexposed"},
    {{"sharpness", Measure::sharpness}, {.low = 0.3F}, "the face is blurred", "the face is too sharp"},
    {{"background_unevenness", Measure::background_unevenness},
     {.high = 0.06F},
     "the background is too even",
     "the background is not plain"},
    {{"background_lightness", Measure::background_lightness},
     {.low = 0.6F},
     "the background is too dark",
     "the background is too light"},
    {{"background_tint", Measure::background_tint},
     {.high = 0.23F},
     "the background has too little colour",
     "the background is coloured"},
    {{"resolution", Measure::resolution},
     {.low = 150},
     "the head has too few pixels",
     "the head has too many pixels"},
    {{"padded", Measure::padded},
     {.high = 0.1F},
     "there is too little padding",
     "too much of the crop is outside the photo"},
    {{"head_cut", Measure::head_cut}, {.high = 0}, "the head is whole", "the photo cuts the head off"},
    {{"other_faces", Measure::other_faces}, {.high = 0}, "nobody else is in it", "somebody else is in it"},
}};

using Measures = std::map<Measure, float>;

/// A face that is to be cut from a picture.
struct PlacedFace {
  const face::Face* face;  ///< With 68 or more landmarks.
  face::Head head;
  Picture picture;
  Affine from_source;  ///< To that picture.
  Affine to_crop;      ///< From the source.
};

/// All but `padded`, `head_cut` and `other_faces`, and but the background's where none shows. `person` marks
/// people.
std::vector<Measures> measure(Backend& backend, face::Segmenter& person, std::span<const PlacedFace> placed,
                              Size crop, float dpi);

}  // namespace facemill::portrait
