#include "train/data/data_set.h"

#include <fmt/format.h>

#include <algorithm>

#include "codec/image/colour.h"
#include "codec/image/decode.h"
#include "core/boxes.h"
#include "core/error.h"
#include "core/system/file.h"
#include "engine/cpu/thread_pool.h"
#include "vision/detect/detector.h"
#include "vision/face/framing.h"
#include "vision/picture/layer.h"
#include "vision/picture/profiles.h"

namespace facemill::train {
namespace {

using models::Framing;

/// Enough pictures to tell whether a set is made of aligned crops.
constexpr int framing_sample = 48;
constexpr PixelFormat stored_format{3, DataType::u8};

/// The value below which `share` of them lie.
float quantile(std::vector<float> values, float share) {
  std::sort(values.begin(), values.end());
  return values[std::lround(share * static_cast<float>(values.size() - 1))];
}

Framing median_framing(const std::vector<Framing>& framings) {
  const auto median = [&](auto field) {
    std::vector<float> values(framings.size());
    std::transform(framings.begin(), framings.end(), values.begin(), field);
    return quantile(values, 0.5F);
  };
  return {.around = Framing::Around::face,
          .scale = median([](const Framing& framing) { return framing.scale; }),
          .shift = {median([](const Framing& framing) { return framing.shift.x; }),
                    median([](const Framing& framing) { return framing.shift.y; })}};
}

bool alike(const Framing& a, const Framing& b) {
  return std::fabs(std::log(a.scale / b.scale)) < 0.2F && length(a.shift - b.shift) < 0.2F;
}

/// The found face that the points belong to, if there is one.
const face::Face* find_owner(const std::vector<face::Face>& found, const LabelledFace& label) {
  const Box extent = bounds_of(label.points);
  const float span = longer_side(extent);
  const face::Face* owner = nullptr;
  float nearest = INFINITY;
  for (const face::Face& face : found) {
    const float side = longer_side(face.box);
    const float distance = length(face.box.centre() - extent.centre());
    if (distance < side / 2 && span < 2 * side && distance < nearest) {
      owner = &face;
      nearest = distance;
    }
  }
  return owner;
}

/// A face that the detector missed.
face::Face face_of(const LabelledFace& label) {
  return {.box = label.box.value_or(grown(bounds_of(label.points), 1))};
}

/// Leaves a margin around the points of nearly all faces.
Framing framing_for_points(const LabelledSet& labelled, const std::vector<std::vector<face::Face>>& faces,
                           Size input) {
  const Framing unit{.around = Framing::Around::face, .scale = 1};
  const Box frame = frame_of(input);
  std::vector<float> scales;
  for (std::size_t i = 0; i < faces.size(); ++i) {
    for (std::size_t k = 0; k < faces[i].size(); ++k) {
      const Affine to_input = face::frame_face(faces[i][k], unit, input).inverse();
      float reach = 0;
      for (const Point point : labelled.pictures[i].faces[k].points) {
        const Point offset = to_input(point) - frame.centre();
        reach = std::max({reach, std::fabs(offset.x) / frame.width, std::fabs(offset.y) / frame.height});
      }
      scales.push_back(2 * reach);
    }
  }
  return {.around = Framing::Around::face, .scale = std::clamp(1.15F * quantile(scales, 0.95F), 1.3F, 10.F)};
}

class Loader {
 public:
  Loader(Backend& backend, const LabelledSet& labelled, const Settings& settings, const Observer& observer)
      : backend_(backend),
        labelled_(labelled),
        settings_(settings),
        observer_(observer),
        pool_(settings.threads) {}

  DataSet with_masks(Size input) {
    DataSet data{.input = input, .framing = framing_for_masks()};
    std::vector<Image> masks;
    for_each_batch(spread(labelled_.pictures.size()), [&](std::span<const int> sources,
                                                          std::span<face::Scene> scenes) {
      masks.resize(sources.size());
      pool_.for_each(std::ssize(sources), [&](Index i) {
        masks[i] = read_mask(labelled_.pictures[sources[i]], input, settings_);
      });
      for (std::size_t i = 0; i < sources.size(); ++i) {
        const Picture& photo = scenes[i].picture;
        data.samples.push_back({.source = sources[i],
                                .picture = store(photo, Affine::stretching(input, photo.pixels.size), input),
                                .mask = backend_.upload(masks[i])});
      }
    });
    return data;
  }

  DataSet with_points(Size input, const std::optional<Framing>& framing) {
    const std::vector<std::vector<face::Face>> faces = labelled_faces();
    const Size margin{input.width / 4, input.height / 4};
    const Size stored{input.width + 2 * margin.width, input.height + 2 * margin.height};
    DataSet data{.input = input,
                 .framing = framing ? *framing : framing_for_points(labelled_, faces, input),
                 .to_stored = Affine::translation(
                     {static_cast<float>(margin.width), static_cast<float>(margin.height)})};
    for_each_batch(spread(faces.size()), [&](std::span<const int> sources, std::span<face::Scene> scenes) {
      for (std::size_t i = 0; i < sources.size(); ++i) {
        for (std::size_t k = 0; k < faces[sources[i]].size(); ++k) {
          const Affine to_photo = face::frame_face(faces[sources[i]][k], data.framing, input);
          std::vector<Point> points = labelled_.pictures[sources[i]].faces[k].points;
          for (Point& point : points) point = to_photo.inverse()(point);
          data.samples.push_back(
              {.source = sources[i],
               .picture = store(scenes[i].picture, to_photo * data.to_stored.inverse(), stored),
               .points = std::move(points)});
        }
      }
    });
    return data;
  }

 private:
  /// Up to `count` of the pictures, evenly apart.
  std::vector<int> spread(std::size_t count) const {
    std::vector<int> sources(std::min(count, labelled_.pictures.size()));
    for (std::size_t i = 0; i < sources.size(); ++i)
      sources[i] = static_cast<int>(i * labelled_.pictures.size() / sources.size());
    return sources;
  }

  /// Decodes and uploads a few pictures at a time.
  void for_each_batch(std::span<const int> sources,
                      const std::function<void(std::span<const int>, std::span<face::Scene>)>& visit) {
    constexpr Index batch_pixels = 32'000'000;
    constexpr std::size_t batch_pictures = 64;
    picture::Profiles profiles(backend_);
    while (!sources.empty()) {
      std::size_t count = 0;
      for (Index pixels = 0; count < std::min(sources.size(), batch_pictures) && pixels < batch_pixels;
           ++count)
        pixels += labelled_.pictures[sources[count]].size.area();
      std::vector<std::pair<Image, Bytes>> decoded(count);
      pool_.for_each(std::ssize(decoded), [&](Index i) {
        const Bytes file = read_file(labelled_.pictures[sources[i]].path);
        const image::Info info = image::probe(file);
        decoded[i] = {image::decode(file, info), info.metadata.profile};
      });
      std::vector<face::Scene> scenes;
      for (const auto& [image, profile] : decoded) {
        scenes.push_back({.picture = backend_.upload(image)});
        profiles.attach(scenes.back().picture, image::srgb_table(profile));
      }
      visit(sources.first(count), scenes);
      sources = sources.subspan(count);
    }
  }

  Picture store(const Picture& photo, const Affine& to_photo, Size size) {
    const picture::Rendering rendering{{photo, to_photo}, size, stored_format, true};
    return picture::render(backend_, {&rendering, 1}).front();
  }

  /// The faces in each of `sources`; none if the default detector is not installed.
  std::vector<std::vector<face::Face>> detect(const std::vector<int>& sources) {
    std::shared_ptr<const models::Model> model;
    try {
      model = face::load_detector(settings_.detector);
    } catch (const ModelError& error) {
      if (!settings_.detector.empty()) throw;
      observer_.notice(fmt::format("not looking for faces, since {}", error.what()));
      return std::vector<std::vector<face::Face>>(sources.size());
    }
    face::Detector detector(backend_, model);
    std::vector<std::vector<face::Face>> faces;
    for_each_batch(sources, [&](std::span<const int> /*batch*/, std::span<face::Scene> scenes) {
      detector.detect(scenes, {});
      for (face::Scene& scene : scenes) faces.push_back(std::move(scene.faces));
    });
    return faces;
  }

  Framing framing_for_masks() {
    if (settings_.framing == Settings::Framing::picture) return {};
    const std::vector<int> sources = spread(framing_sample);
    const std::vector<std::vector<face::Face>> faces = detect(sources);
    std::vector<Framing> measured;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (!faces[i].empty())
        measured.push_back(face::measure_framing(faces[i].front(), labelled_.pictures[sources[i]].size));
    }
    const bool insists = settings_.framing == Settings::Framing::face;
    if (measured.empty()) return {.around = insists ? Framing::Around::face : Framing::Around::picture};
    const Framing median = median_framing(measured);
    const auto agreeing = std::count_if(measured.begin(), measured.end(),
                                        [&](const Framing& one) { return alike(one, median); });
    return insists || 4 * agreeing >= 3 * std::ssize(sources) ? median : Framing{};
  }

  /// For each labelled face of each picture, what a landmarker would be given of it.
  std::vector<std::vector<face::Face>> labelled_faces() {
    const std::vector<std::vector<face::Face>> found = detect(spread(labelled_.pictures.size()));
    std::vector<std::vector<face::Face>> faces(found.size());
    int missed = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      for (const LabelledFace& label : labelled_.pictures[i].faces) {
        const face::Face* owner = find_owner(found[i], label);
        faces[i].push_back(owner != nullptr ? *owner : face_of(label));
        missed += owner == nullptr ? 1 : 0;
      }
    }
    if (missed > 0)
      observer_.notice(fmt::format("framing the faces that were not detected ({}) by their labels", missed));
    return faces;
  }

  Backend& backend_;
  const LabelledSet& labelled_;
  const Settings& settings_;
  const Observer& observer_;
  cpu::ThreadPool pool_;
};

}  // namespace

DataSet load_data_set(Backend& backend, const LabelledSet& labelled, Size input,
                      const std::optional<Framing>& face_framing, const Settings& settings,
                      const Observer& observer) {
  Loader loader(backend, labelled, settings, observer);
  return labelled.has_masks() ? loader.with_masks(input) : loader.with_points(input, face_framing);
}

}  // namespace facemill::train
