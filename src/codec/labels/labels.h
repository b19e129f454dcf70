// Other tools' label files. In all of them a picture spans 0 to its size, so a pixel's centre lies at a half.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/geometry.h"

namespace facemill::labels {

constexpr std::size_t max_file_bytes = std::size_t{1} << 30U;

/// A shape that somebody marked. One without an area, such as a lone point, is kept so that it can be
/// reported.
struct Face {
  Box box;
  std::vector<Point> points;
  std::optional<float> score;
  std::string person;
  bool keep = false;
  std::optional<int> track;
  std::string kind = "face";  ///< What the file calls it. Others than faces are read too.
};

/// Runs of pixels outside it and inside in turn, column by column.
struct Mask {
  std::string kind;
  std::vector<Index> runs;
};

struct Photo {
  std::string file;  ///< Empty for a clip that the labels do not name.
  Size size;         ///< 0 where a file does not say.
  std::optional<int> frame;
  std::vector<Face> faces;
  std::vector<Mask> masks;
  bool in_fractions = false;  ///< Of the size, instead of in pixels.
  bool is_url = false;  ///< `file` is the path of an address, whose first folders may not be on the disk.
  /// It may have more faces than are listed, so it is no better than a normal search for anonymising.
  bool may_lack_faces = false;
  std::string fault;  ///< Why its labels could not be read whole.
};

struct DataSet {
  std::vector<Photo> photos;
  std::size_t points = 0;  ///< To write: how many each face has, unless it has none.
};

using Sink = std::function<void(std::string_view text)>;

// Writers require pixels and sizes. Readers throw InputError, without the file's name.
void write_coco(const DataSet& set, const Sink& out);
void write_cvat(const DataSet& set, const Sink& out);
void write_label_studio(const DataSet& set, const Sink& out);
void write_csv(const DataSet& set, const Sink& out);
std::vector<Photo> read_coco(std::string_view text);
std::vector<Photo> read_cvat(std::string_view text);
std::vector<Photo> read_label_studio(std::string_view text);
std::vector<Photo> read_csv(std::string_view text);

/// `text` with U+FFFD for each character that XML 1.0 cannot hold, even escaped.
std::string as_xml_text(std::string_view text);
/// Whether a class is called "face" or "faces", in any case.
bool is_named_face(std::string_view kind);

// YOLO has a text file for each photo, and one that describes the set.
std::string yolo_labels(const Photo& photo, std::size_t points);
std::string yolo_description(const DataSet& set);
struct YoloDescription {
  std::vector<std::string> kinds;
  std::size_t points = 0;
  std::size_t values_a_point = 3;
  bool may_lack_faces = false;  ///< It holds for every photo.
};
YoloDescription read_yolo_description(std::string_view text);
/// In fractions.
std::vector<Face> read_yolo_labels(std::string_view text, const YoloDescription& description);

// For the formats' own use.
[[noreturn]] void refuse(const std::string& cause);
/// Throws InputError unless it is finite and below 1e9.
float checked(double value);
/// With three decimals, as the shortest number that reads back so.
inline double rounded(float value) { return std::round(value * 1e3) / 1e3; }
/// "right_eye" and so on where there are five, and else its number.
std::string point_name(std::size_t index, std::size_t count);
bool is_inside(Point point, Size size);
/// The bounds of a box that is turned clockwise about `pivot`.
Box turned_bounds(const Box& box, float degrees, Point pivot);
/// Adds points that a tool keeps apart from its boxes. They go to `faces[grouped_with]`, or else to the
/// smallest box around them. Unless that box is sure to cover the same face, they also count as a face of
/// their own.
void add_points(std::vector<Face>& faces, Face points, std::optional<std::size_t> grouped_with = {});

}  // namespace facemill::labels
