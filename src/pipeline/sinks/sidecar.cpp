#include "pipeline/sinks/sidecar.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <string>
#include <vector>

#include "core/boxes.h"
#include "pipeline/records/json.h"
#include "vision/face/mesh.h"

namespace facemill::pipeline {
namespace {

using Json = nlohmann::ordered_json;

/// The box stays upright, and turns with the face by quarters only.
void map_face(FaceRecord& face, const Affine& map) {
  const Point centre = map(face.box.centre());
  Point size{face.box.width * length({map.a, map.d}), face.box.height * length({map.b, map.e})};
  if (std::fabs(map.d) > std::fabs(map.a)) std::swap(size.x, size.y);
  face.box = {centre.x - size.x / 2, centre.y - size.y / 2, size.x, size.y};
  for (Point& point : face.keypoints) point = map(point);
  for (face::Landmark& landmark : face.landmarks) {
    const Point point = map(landmark.point());
    landmark = {point.x, point.y, landmark.z * map.scale()};
  }
  if (face.pose)
    face.pose->roll = std::remainder(face.pose->roll + face::degrees(std::atan2(map.d, map.a)), 360.F);
}

}  // namespace

Bytes sidecar_of(const Record& record, const View& view, Size size) {
  Record shown = record;
  std::vector<FaceRecord>& faces = shown.faces.emplace();
  for (FaceRecord face : record.faces.value_or(std::vector<FaceRecord>())) {
    map_face(face, view.from_source);
    if (view.face ? face.id == *view.face : common_area(face.box, frame_of(size)) > 0)
      faces.push_back(std::move(face));
  }
  Json source = Json::parse(format_record(shown));
  Json described = source["faces"];
  for (Json& face : described) {
    for (const char* key : {"outputs", "align", "signature"}) face.erase(key);
  }
  for (const char* key : {"v", "status", "outputs", "dropped", "faces"}) source.erase(key);
  const Affine& m = view.from_source;
  source["matrix"] = Json::parse(fmt::format("[[{},{},{}],[{},{},{}]]", m.a, m.b, m.c, m.d, m.e, m.f));

  Json sidecar{{"v", 1}, {"width", size.width}, {"height", size.height}};
  if (view.face && !described.empty()) sidecar.update(described[0]);
  if (!view.face && record.faces) sidecar["faces"] = described;
  sidecar["source"] = source;
  const std::string text = sidecar.dump() + '\n';
  return {text.begin(), text.end()};
}

}  // namespace facemill::pipeline
