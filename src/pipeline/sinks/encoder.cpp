#include "pipeline/sinks/encoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "codec/image/encode.h"
#include "codec/image/formats/bare_jpeg.h"
#include "codec/image/formats/jpeg_patch.h"
#include "codec/image/xmp.h"
#include "core/boxes.h"
#include "core/cure.h"
#include "core/hash.h"
#include "core/paths.h"
#include "engine/import/npy.h"
#include "pipeline/sinks/sidecar.h"

namespace facemill::pipeline {
namespace {

using Kind = Destination::Kind;

void expect_one_picture(Record& record, std::size_t count, const std::string& destination) {
  if (count == 1 || record.failed()) return;
  const std::string start =
      fmt::format("{}: {} takes one picture", record.where(), destination == "-" ? "stdout" : destination);
  if (count == 0) return record.reject("no_face", start + ", but there is no face");
  record.reject("several_faces",
                with_cure(fmt::format("{}, but there are {}", start, count), Cure::keep_one_face));
}

Bytes npy_file(const Product& product) {
  const Pixels& pixels = product.image.pixels;
  Bytes file = net::npy_header(product.view.shape, pixels.format.type);
  file.insert(file.end(), pixels.row(0), pixels.row(0) + pixels.bytes());
  return file;
}

std::optional<int> track_of(Record& record, const View& view) {
  const FaceRecord* face = view.face ? record.find_face(*view.face) : nullptr;
  return face != nullptr ? face->track : std::nullopt;
}

/// Whether a frame goes into its video upright, although its clip stores it otherwise.
bool must_be_turned(const Task& task, const Destination& destination) {
  return task.frame.value().info.orientation != 1 &&
         (destination.per_face ||
          !video::keeps_rotation(video::container_of(destination.place_video(task.item.record, {}, {}))));
}

bool keeps_profile(const View& view) { return view.content != Content::mask && view.hints.keep_profile; }

image::Metadata metadata_for(const Product& product, const image::Info& source) {
  const View& view = product.view;
  image::Metadata metadata = source.metadata;
  const Box shown = bounds_of(corners_of(frame_of(source.size()), view.from_source));
  const bool is_whole = view.from_source.a > 0 && overlap_of(shown, frame_of(product.size)) > 0.99F;
  metadata.panorama = is_whole ? image::scaled(metadata.panorama, view.from_source.a) : image::Panorama();
  if (!keeps_profile(view)) metadata.profile.clear();
  if (view.hints.dpi) metadata.dpi = {*view.hints.dpi, *view.hints.dpi};
  return metadata;
}

}  // namespace

Product::Form Encoder::form_for(const Task& task, std::size_t link, const View& view) const {
  using enum Product::Form;
  const std::optional<Destination>& destination = settings_.chain[link].destination;
  if (destination && task.frame && destination->takes_video(task.item.record))
    return must_be_turned(task, *destination) ? upright_frame : view.is_source ? source_frame : frame;
  if (!destination || destination->kind == Kind::stack || destination->kind == Kind::sheets ||
      view.hints.max_bytes != 0)
    return pixels;
  try {
    const std::optional<image::Format> format =
        destination->place({task.item.record.name, view.face}, view.content, task.info.format).format;
    const bool as_source = format == task.info.format && !view.hints.dpi && !task.frame;
    if (as_source && view.is_source && !settings_.sanitises() && !task.is_page()) return source_file;
    if (format != image::Format::jpeg) return pixels;
    if (as_source && view.changed && image::can_patch(task.file, task.info)) return patch;
    const ByteView profile = keeps_profile(view) ? ByteView(task.info.metadata.profile) : ByteView();
    return image::suits_any_jpeg_encoder(view.picture.pixels, profile) ? bare_jpeg : pixels;
  } catch (const InputError&) {
    return pixels;  // Its draft will say what is wrong.
  }
}

int Encoder::quality_of(std::size_t link) const {
  const std::optional<Destination>& destination = settings_.chain[link].destination;
  return destination ? destination->quality : 0;
}

void Encoder::draft_products(Task& task) const {
  if (!attempt_on(task, [&] { make_drafts(task); })) {
    OutputFiles::discard(task.drafts);
    task.drafts.clear();
  }
  task.products.clear();
}

void Encoder::encode(Task& task) const {
  Record& record = task.item.record;
  draft_products(task);
  task.side_files.clear();
  task.file = Bytes();
  if (settings_.uses_faces() && !record.faces) record.faces.emplace();
  // Only the commit knows a row or a page.
  if (std::any_of(task.drafts.begin(), task.drafts.end(),
                  [](const Draft& draft) { return draft.image.owner; }))
    return;
  const Stopwatch::Lap lap(stats_.encode);
  task.write_record();
}

void Encoder::make_drafts(Task& task) const {
  Record& record = task.item.record;
  // A later step's filter may have dropped the face.
  std::erase_if(task.products, [&](const Product& it) {
    return it.view.face && record.find_face(*it.view.face) == nullptr;
  });
  for (std::size_t link = 0; link < settings_.chain.size(); ++link) {
    const std::optional<Destination>& destination = settings_.chain[link].destination;
    if (!destination || !destination->takes_one_picture()) continue;
    if (task.frame && destination->takes_video(record)) continue;
    const auto count =
        std::count_if(task.products.begin(), task.products.end(), [&](auto& it) { return it.link == link; });
    expect_one_picture(record, count, destination->path);
  }
  if (record.failed()) return;
  for (const Product& product : task.products) {
    const std::optional<Destination>& destination = settings_.chain[product.link].destination;
    if (!destination) continue;
    std::set<std::string> people;
    if (destination->goes_by_person()) people = record.people(product.view.face);
    if (people.empty()) people.emplace();
    if (product.is_footage()) {
      add_footage(task, product, *destination, *people.begin());
      continue;
    }
    for (const std::string& person : people) add_draft(task, product, *destination, person);
  }
  // The members of a sample must follow one another.
  const auto joins = [](const Link& link) { return link.destination && link.destination->joins; };
  if (std::ranges::any_of(settings_.chain, joins))
    std::ranges::stable_sort(task.drafts, {}, [](const Draft& draft) {
      return std::pair(draft.link, sample_key(draft.output.member));
    });
}

void Encoder::add_footage(Task& task, const Product& product, const Destination& destination,
                          const std::string& person) const {
  const Stopwatch::Lap lap(stats_.encode);
  const std::optional<int> track = track_of(task.item.record, product.view);
  if (product.view.face && !track)
    throw InputError("bad_record", fmt::format("face {} has no track", *product.view.face));
  if (destination.per_face && !track) return;  // A frame without a face, passed on whole.
  const ClipFrame& source = task.frame.value();
  task.footage.push_back({product.link, track, destination.place_video(task.item.record, track, person),
                          product.samples.owner ? source.decoded->with(product.samples) : source.decoded});
}

void Encoder::add_draft(Task& task, const Product& product, const Destination& destination,
                        const std::string& person) const {
  const Record& record = task.item.record;
  const View& view = product.view;
  Draft& draft = task.drafts.emplace_back(Draft{destination.joins.value_or(product.link),
                                                view.face,
                                                {settings_.chain[product.link].name, destination.path}});
  if (destination.kind == Kind::stack || destination.kind == Kind::sheets) {
    draft.image = product.image;
    draft.shape = view.shape;
    draft.person = person;
    return;
  }
  const std::optional<int> frame = task.is_page() ? record.frame : std::nullopt;
  Destination::Place place = destination.place({.name = record.name,
                                                .face = view.face,
                                                .frame = frame,
                                                .person = person,
                                                .track = track_of(task.item.record, view)},
                                               view.content, task.info.format);
  if (frame && !task.frame && place.format == image::Format::tiff && !view.face &&
      !destination.goes_by_person() && !destination.names.has(PathTemplate::Field::frame)) {
    place = destination.place({record.name}, view.content, task.info.format);
    draft.page = Draft::Page::loose;
  } else if (frame > 0 && !task.frame && destination.takes_one_picture()) {
    throw InputError("duplicate", with_cure(destination.path + " takes one page, unless it is a TIFF",
                                            Cure::name_by_frame));
  }
  const auto contents = [&] { return contents_of(task, product, place.format); };
  if (destination.kind == Kind::stream) {
    draft.bytes = contents();
  } else if (destination.kind == Kind::tar) {
    draft.output.member = place.path;
    draft.key = hash_of(sample_key(place.path), product.link + 1);
    draft.bytes = contents();
  } else {
    draft.output.path = place.path;
    if (draft.page == Draft::Page::loose) {
      draft.bytes = contents();
    } else if (files_.look_ahead(draft, record)) {
      stage(draft, contents());
    }
  }
  if (draft.page != Draft::Page::none && frame != 0) return;
  std::vector<SideFile> sides;
  if (destination.has_sidecars) sides.push_back({"json", sidecar_of(record, view, product.size)});
  if (!destination.takes_one_picture() && !destination.joins)
    sides.insert(sides.end(), task.side_files.begin(), task.side_files.end());
  add_side_files(task, sides, destination.kind == Kind::tar);
}

/// Beside the last draft, under its name.
void Encoder::add_side_files(Task& task, std::span<const SideFile> sides, bool in_tar) const {
  if (sides.empty()) return;
  const std::size_t link = task.drafts.back().link;
  const Output picture = task.drafts.back().output;
  const std::string& name = in_tar ? picture.member : picture.path;
  std::set<std::string> suffixes{std::string(extension_of(name))};
  for (const SideFile& side : sides) {
    std::string suffix = side.suffix;
    while (!suffixes.insert(suffix).second) suffix.insert(0, "source.");
    Draft draft{.link = link, .output = picture, .listed = false};
    (in_tar ? draft.output.member : draft.output.path) =
        fmt::format("{}{}{}", without_extension(name), suffix.empty() ? "" : ".", suffix);
    const auto is_twin = [&](const Draft& other) {
      return !other.listed && other.output.path == draft.output.path;
    };
    if (in_tar) {
      draft.bytes = side.contents;
    } else if (std::any_of(task.drafts.begin(), task.drafts.end(), is_twin)) {
      continue;  // Two steps write x.jpg and x.png to one folder.
    } else if (files_.look_ahead(draft, task.item.record)) {
      stage(draft, side.contents);
    }
    task.drafts.push_back(std::move(draft));
  }
}

Bytes Encoder::contents_of(const Task& task, const Product& product,
                           std::optional<image::Format> format) const {
  const Stopwatch::Lap lap(stats_.encode);
  if (!format) return npy_file(product);
  if (product.form == Product::Form::source_file) return task.file;
  const View& view = product.view;
  const image::Keep keep = view.content == Content::mask ? image::Keep{} : settings_.chain[product.link].keep;
  if (product.form == Product::Form::patch)
    return image::patch_jpeg(task.file, task.info, product.patch, keep);
  const image::Metadata metadata = metadata_for(product, task.info);
  if (product.form == Product::Form::bare_jpeg) {
    ++stats_.device_encoded;
    return image::with_metadata(product.bare_jpeg, metadata, keep);
  }
  return image::encode(product.image.pixels, metadata,
                       {*format, quality_of(product.link), view.hints.max_bytes, keep});
}

void Encoder::stage(Draft& draft, ByteView contents) const {
  const Stopwatch::Lap lap(stats_.write);
  files_.stage(draft, contents);
}

}  // namespace facemill::pipeline
