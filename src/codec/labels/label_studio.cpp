// Writes Label Studio's tasks, with our faces as predictions.
#include "codec/labels/label_studio.h"

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "codec/labels/json.h"

namespace facemill::labels {
namespace {

std::string url_of(std::string_view file) {
  std::string url(local_files);
  for (const unsigned char c : file)
    url += std::isalnum(c) != 0 || c == '/' || c == '.' || c == '-' || c == '_'
               ? std::string(1, static_cast<char>(c))
               : fmt::format("%{:02X}", c);
  return url;
}

Json results_of(const Photo& photo) {
  Json results = Json::array();
  const auto across = [&](float x) { return 100. * x / photo.size.width; };
  const auto down = [&](float y) { return 100. * y / photo.size.height; };
  const auto add = [&](const char* type, const char* from, const Json& value) -> Json& {
    return results.emplace_back(Json{{"id", fmt::format("r{}", results.size())},
                                     {"type", type},
                                     {"from_name", from},
                                     {"to_name", "image"},
                                     {"original_width", photo.size.width},
                                     {"original_height", photo.size.height},
                                     {"image_rotation", 0},
                                     {"value", value}});
  };
  for (const Face& face : photo.faces) {
    const Box& box = face.box;
    Json& region = add("rectanglelabels", "label",
                       {{"x", across(box.x)},
                        {"y", down(box.y)},
                        {"width", across(box.width)},
                        {"height", down(box.height)},
                        {"rotation", 0},
                        {"rectanglelabels", {"face"}}});
    if (face.score) region["score"] = rounded(*face.score);
    if (!face.person.empty()) region["meta"]["text"] = {face.person};
    const Json parent = region["id"];
    for (std::size_t k = 0; k < face.points.size(); ++k) {
      const Point point = face.points[k];
      if (is_inside(point, photo.size))
        add("keypointlabels", "points",
            {{"x", across(point.x)},
             {"y", down(point.y)},
             {"width", 0.3},
             {"keypointlabels", {point_name(k, face.points.size())}}})["parentID"] = parent;
    }
  }
  return results;
}

}  // namespace

void write_label_studio(const DataSet& set, const Sink& out) {
  out("[");
  for (const Photo& photo : set.photos) {
    const std::string_view model = photo.may_lack_faces ? "facemill" : trusted_model_version;
    const Json task{
        {"data", {{"image", url_of(photo.file)}}},
        {"predictions", Json::array({{{"model_version", model}, {"result", results_of(photo)}}})}};
    out((&photo == set.photos.data() ? "\n" : ",\n") + task.dump());
  }
  out("\n]\n");
}

}  // namespace facemill::labels
