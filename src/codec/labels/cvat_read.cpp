// Reads CVAT's XML: its forms for images and for video, exported from a job, a task or a project.
#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codec/labels/labels.h"
#include "core/boxes.h"
#include "core/error.h"
#include "core/text.h"

namespace facemill::labels {
namespace {

using Node = pugi::xml_node;

// Every frame gets a Photo with the video's name, however short the file is.
constexpr int max_frames = 1'000'000;
constexpr std::size_t max_video_name_bytes = 1024;

float coordinate(std::string_view text) {
  const std::optional<float> value = parse_number(text, -1e9F, 1e9F);
  if (!value) refuse(fmt::format("'{}' is no coordinate", text));
  return *value;
}

float coordinate(Node shape, const std::string& name) {
  return coordinate(shape.attribute(name.c_str()).value());
}

bool is_outside(Node shape) { return shape.attribute("outside").as_bool(); }

std::vector<Point> listed_points(Node shape) {
  std::vector<Point> points;
  for (const std::string_view pair : split(shape.attribute("points").value(), ';')) {
    const std::vector<std::string_view> both = split(pair, ',');
    points.push_back({coordinate(both.front()), coordinate(both.size() == 2 ? both[1] : pair)});
  }
  return points;
}

/// Older versions list a skeleton's points in its own attribute, and newer ones as its children.
std::vector<Point> visible_points(Node shape) {
  if (shape.child("points").empty()) return listed_points(shape);
  std::vector<Point> points;
  for (const Node joint : shape.children("points")) {
    if (!is_outside(joint)) points.push_back(listed_points(joint).front());
  }
  return points;
}

std::vector<Point> cuboid_corners(Node shape) {
  std::vector<Point> corners;
  for (const std::string corner : {"tl1", "bl1", "tr1", "br1", "tl2", "bl2", "tr2", "br2"})
    corners.push_back({coordinate(shape, "x" + corner), coordinate(shape, "y" + corner)});
  return corners;
}

/// The bounds before any rotation. Throws InputError for a shape that we do not know.
Box unturned_bounds(Node shape) {
  const auto at = [&](const char* name) { return coordinate(shape, name); };
  const std::string_view name = shape.name();
  if (name == "box") return {at("xtl"), at("ytl"), at("xbr") - at("xtl"), at("ybr") - at("ytl")};
  if (name == "ellipse") return {at("cx") - at("rx"), at("cy") - at("ry"), 2 * at("rx"), 2 * at("ry")};
  if (name == "mask") return {at("left"), at("top"), at("width"), at("height")};
  if (name == "polygon" || name == "polyline") return bounds_of(listed_points(shape));
  if (name == "cuboid") return bounds_of(cuboid_corners(shape));
  refuse(fmt::format("it has a <{}>, which is no shape that facemill knows", name));
}

bool is_of_points(Node shape) {
  const std::string_view name = shape.name();
  return name == "points" || name == "skeleton";
}

/// In the form for video, a shape's label and group are those of its track.
Node owner_of(Node shape) {
  return std::string_view(shape.parent().name()) == "track" ? shape.parent() : shape;
}

Face face_without_place(Node shape) {
  const Node owner = owner_of(shape);
  const auto value = [&](const char* name) {
    return shape.find_child_by_attribute("attribute", "name", name).text();
  };
  return {.person = value("person").get(),
          .keep = value("keep").as_bool(),
          .track = owner == shape ? std::nullopt : std::optional(owner.attribute("id").as_int()),
          .kind = owner.attribute("label").value()};
}

/// Points come last, since they may belong to any of the boxes.
void read_shapes(const std::vector<Node>& shapes, Photo& photo) try {
  const auto group_of = [](Node shape) { return owner_of(shape).attribute("group_id").as_int(); };
  std::map<int, std::size_t> groups;
  for (const Node shape : shapes) {
    if (is_of_points(shape)) continue;
    const Box box = unturned_bounds(shape);
    const float degrees = shape.attribute("rotation").empty() ? 0 : coordinate(shape, "rotation");
    if (group_of(shape) != 0) groups[group_of(shape)] = photo.faces.size();
    photo.faces.emplace_back(face_without_place(shape)).box = turned_bounds(box, degrees, box.centre());
  }
  for (const Node shape : shapes) {
    if (!is_of_points(shape)) continue;
    Face face = face_without_place(shape);
    face.points = visible_points(shape);
    if (face.points.empty()) continue;
    const auto group = groups.find(group_of(shape));
    add_points(photo.faces, std::move(face),
               group == groups.end() ? std::nullopt : std::optional(group->second));
  }
} catch (const InputError& error) {
  photo.fault = error.what();
}

bool is_shape(Node node) {
  const std::string_view name = node.name();
  return node.type() == pugi::node_element && name != "tag" && name != "attribute" && name != "track" &&
         !is_outside(node);
}

Photo read_cvat_image(Node image) {
  Photo photo{.file = image.attribute("name").value(),
              .size = {image.attribute("width").as_int(), image.attribute("height").as_int()},
              .may_lack_faces = std::string_view(image.attribute("search").value()) == "normal"};
  if (photo.file.empty()) refuse("an <image> has no name");
  std::vector<Node> shapes;
  std::copy_if(image.begin(), image.end(), std::back_inserter(shapes), is_shape);
  read_shapes(shapes, photo);
  for (const Node tag : image.children("tag")) {
    if (shapes.empty() && is_named_face(tag.attribute("label").value()))
      photo.fault = "it is tagged as a face, but no shape says where that is";
  }
  return photo;
}

/// One job or task: a video, and the frames of it that CVAT showed.
struct CvatVideo {
  Node about;
  int first = 0;
  int last = 0;
  int step = 1;
  std::int64_t offset = 0;  ///< A project adds this to the numbers of its frames.
  std::vector<Node> tracks;

  explicit CvatVideo(Node job_or_task)
      : about(job_or_task),
        first(about.child("start_frame").text().as_int()),
        last(about.child("stop_frame").text().as_int(-1)) {
    if (first < 0 || last < first) refuse("it has tracks, but does not say which frames they are of");
    if (last >= max_frames) refuse(fmt::format("its video may have {} frames at most", max_frames));
    const std::string_view filter = about.child_value("frame_filter");
    if (filter.empty()) return;
    const std::optional<int> given =
        filter.starts_with("step=") ? parse_number(filter.substr(5), 1, max_frames) : std::nullopt;
    if (!given) refuse(fmt::format("its frame filter '{}' is not a step", filter));
    step = *given;
  }

  int frame_count() const { return (last - first) / step + 1; }

  /// Some versions write these beside the job or task, and others inside it.
  Node detail(const char* name) const {
    return about.child(name).empty() ? about.parent().child(name) : about.child(name);
  }
};

/// A project numbers the frames of each subset's tasks in one run, in the order in which it lists them.
std::map<std::string, CvatVideo> videos_by_task(Node meta) {
  if (meta.child("project").empty())
    return {{"", CvatVideo(meta.child(meta.child("job").empty() ? "task" : "job"))}};
  std::map<std::string, CvatVideo> videos;
  std::map<std::string_view, std::int64_t> offsets;
  for (const Node task : meta.child("project").child("tasks").children("task")) {
    CvatVideo video(task);
    std::int64_t& next = offsets[task.child_value("subset")];
    video.offset = next;
    next += video.first + std::int64_t{video.step} * video.frame_count();
    videos.emplace(task.child_value("id"), std::move(video));
  }
  return videos;
}

/// Frames that CVAT never showed get no Photo, since nobody knows what is in them.
void read_tracks(const CvatVideo& video, std::vector<Photo>& photos) {
  if (std::string_view(video.about.child_value("mode")) == "annotation")
    refuse("its tracks are on photos, which it does not name; export it as CVAT for images");
  if (std::ssize(photos) + video.frame_count() > max_frames)
    refuse(fmt::format("its videos may have {} frames at most", max_frames));
  const Node size = video.detail("original_size");
  const Photo blank{video.detail("source").text().get(),
                    {size.child("width").text().as_int(), size.child("height").text().as_int()}};
  if (blank.file.size() > max_video_name_bytes)
    refuse(fmt::format("its video's name may have {} bytes at most", max_video_name_bytes));

  std::vector<std::vector<Node>> shapes(video.frame_count());
  for (const Node track : video.tracks) {
    for (const Node shape : track.children()) {
      if (!is_shape(shape)) continue;
      const std::int64_t frame = shape.attribute("frame").as_int(-1) - video.offset;
      if (frame < video.first || frame > video.last || (frame - video.first) % video.step != 0)
        refuse(fmt::format("a track is in frame {}, which is not one of its video's", frame));
      shapes[(frame - video.first) / video.step].push_back(shape);
    }
  }
  for (int i = 0; i < video.frame_count(); ++i) {
    photos.emplace_back(blank).frame = video.first + i * video.step;
    read_shapes(shapes[i], photos.back());
  }
}

/// A video without any track has not been labelled.
std::vector<Photo> read_cvat_videos(Node root) {
  std::map<std::string, CvatVideo> videos = videos_by_task(root.child("meta"));
  for (const Node track : root.children("track")) {
    const auto video = videos.size() == 1 ? videos.begin() : videos.find(track.attribute("task_id").value());
    if (video == videos.end()) refuse("a track is of a task that the project does not list");
    video->second.tracks.push_back(track);
  }
  std::vector<Photo> photos;
  for (const auto& [task, video] : videos) {
    if (!video.tracks.empty()) read_tracks(video, photos);
  }
  return photos;
}

}  // namespace

std::vector<Photo> read_cvat(std::string_view text) {
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = document.load_buffer(text.data(), text.size()); !result)
    refuse(fmt::format("it is not XML at byte {}: {}", result.offset, result.description()));
  const Node root = document.child("annotations");
  if (!root) refuse("it is not CVAT's XML, which has <annotations>");
  if (!root.child("track").empty()) return read_cvat_videos(root);
  std::vector<Photo> photos;
  for (const Node image : root.children("image")) photos.push_back(read_cvat_image(image));
  return photos;
}

}  // namespace facemill::labels
