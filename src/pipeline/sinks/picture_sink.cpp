#include "pipeline/sinks/picture_sink.h"

#include <fmt/format.h>

#include <algorithm>

#include "codec/image/encode.h"
#include "codec/image/formats/bare_jpeg.h"
#include "codec/image/formats/jpeg_patch.h"
#include "codec/image/xmp.h"
#include "core/boxes.h"
#include "core/cure.h"
#include "core/paths.h"
#include "core/system/messages.h"
#include "engine/import/npy.h"
#include "pipeline/records/redaction.h"
#include "pipeline/sinks/page_muxer.h"
#include "pipeline/sinks/sidecar.h"

namespace facemill::pipeline {
namespace {

Bytes npy_file(const Product& product) {
  const Pixels& pixels = product.image.pixels;
  Bytes file = net::npy_header(product.view.shape, pixels.format.type);
  file.insert(file.end(), pixels.row(0), pixels.row(0) + pixels.bytes());
  return file;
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

/// Refuses a clip's second frame.
class SingleFrame final : public Muxer {
 public:
  explicit SingleFrame(std::string path) : path_(std::move(path)) {}

  void add(Task& /*frame*/) override {
    if (std::exchange(has_one_, true))
      throw InputError(
          "unwritable",
          path_ == "-"
              ? with_cure("stdout takes a clip only in a format that you name", Cure::name_stream_format)
              : with_cure(path_ + " takes one picture, and not a clip", Cure::output_many));
  }

 private:
  std::string path_;
  bool has_one_ = false;
};

}  // namespace

bool takes_one_picture(const Destination& destination, const Task& task) {
  const bool comes_in_a_row = task.origin.is_in_series || (task.frame && destination.format);
  return destination.takes_one_picture() &&
         !(destination.kind == Destination::Kind::stream && comes_in_a_row);
}

std::optional<int> track_of(Record& record, const View& view) {
  const FaceRecord* face = view.face ? record.find_face(*view.face) : nullptr;
  return face != nullptr ? face->track : std::nullopt;
}

Product::Form PictureSink::form_for(const Task& task, const View& view) const try {
  using enum Product::Form;
  if (view.hints.max_bytes != 0) return pixels;
  const image::Info& source = task.file.info;
  const std::optional<image::Format> format =
      destination().place({task.item.record.name, view.face}, view.content, source.format).format;
  const bool as_source = format == source.format && !view.hints.dpi && !task.frame;
  if (as_source && view.is_source && !services().plan.sanitises() && !task.is_page()) return source_file;
  if (format != image::Format::jpeg) return pixels;
  if (as_source && view.changed && image::can_patch(task.file.bytes, source)) return patch;
  const ByteView profile = keeps_profile(view) ? ByteView(source.metadata.profile) : ByteView();
  return image::suits_any_jpeg_encoder(view.picture.pixels, profile) ? scan : pixels;
} catch (const InputError&) {
  return Product::Form::pixels;  // Its draft will say what is wrong.
}

std::unique_ptr<Muxer> PictureSink::begin(const Task& input) const {
  if (!input.frame) return join_pages(*this);
  return takes_one_picture(destination(), input) ? std::make_unique<SingleFrame>(destination().path)
                                                 : nullptr;
}

void PictureSink::draft(Task& task, const Product& product, const std::set<std::string>& people) const {
  for (const std::string& person : people) draft_for(task, product, person);
}

void PictureSink::draft_for(Task& task, const Product& product, const std::string& person) const {
  const Destination& to = destination();
  Record& record = task.item.record;
  const View& view = product.view;
  const std::optional<int> frame = task.is_page() ? record.frame : std::nullopt;
  Destination::Place place = to.place({.name = record.name,
                                       .face = view.face,
                                       .frame = frame,
                                       .person = person,
                                       .track = track_of(record, view)},
                                      view.content, task.file.info.format);
  const bool is_page = frame && !task.frame;
  const bool is_part = is_page && place.format == image::Format::tiff && !view.face && !to.goes_by_person() &&
                       !to.names.has(PathTemplate::Field::frame);
  if (is_part) {
    place = to.place({record.name}, view.content, task.file.info.format);
  } else if (is_page && frame > 0 && to.takes_one_picture()) {
    throw InputError("duplicate",
                     with_cure(to.path + " takes one page, unless it is a TIFF", Cure::name_by_frame));
  }

  Draft& draft = new_draft(task, view);
  if (is_part) draft.part_of = link();
  name(draft, place.path);
  const auto contents = [&] { return contents_of(task, product, place.format); };
  is_part ? void(draft.bytes = contents()) : store(draft, record, contents);
  if (is_part && frame != 0) return;

  std::vector<SideFile> sides;
  if (to.has_sidecars) {
    const bool hides = services().plan.hides_identities_at(link(), record);
    sides.push_back(
        {"json", sidecar_of(hides ? without_hidden_identities(record) : record, view, product.size)});
  }
  if (!to.takes_one_picture() && !to.joins)
    sides.insert(sides.end(), task.file.side_files.begin(), task.file.side_files.end());
  add_side_files(task, sides, place.path);
}

void PictureSink::add_side_files(Task& task, std::span<const SideFile> sides,
                                 const std::string& place) const {
  if (sides.empty()) return;
  std::set<std::string> suffixes{std::string(extension_of(place))};
  for (const SideFile& side : sides) {
    std::string suffix = side.suffix;
    while (!suffixes.insert(suffix).second) suffix.insert(0, "source.");
    Draft& draft = new_draft(task, {});
    draft.listed = false;
    name(draft, fmt::format("{}{}{}", without_extension(place), suffix.empty() ? "" : ".", suffix));
    // Two steps may write x.jpg and x.png to one folder, and x.txt then goes with both.
    const auto is_twin = [&](const Draft& other) {
      return !other.listed && other.output.member.empty() && other.output.path == draft.output.path;
    };
    if (std::any_of(task.drafts.begin(), task.drafts.end() - 1, is_twin)) {
      task.drafts.pop_back();
    } else {
      store(draft, task.item.record, [&] { return side.contents; });
    }
  }
}

Bytes PictureSink::contents_of(const Task& task, const Product& product,
                               std::optional<image::Format> format) const {
  Stats& stats = services().stats;
  const Stopwatch::Lap lap(stats.encode);
  const SourceFile& source = task.file;
  if (!format) return npy_file(product);
  if (product.form == Product::Form::source_file) return source.bytes;
  const View& view = product.view;
  const image::Keep keep = view.content == Content::mask ? image::Keep{} : services().plan.chain[link()].keep;
  if (!product.scan.bytes.empty()) ++stats.device_encoded;
  if (product.form == Product::Form::patched_scan)
    return image::with_patched_scan(source.bytes, source.info, product.scan, keep);
  if (product.form == Product::Form::patch)
    return image::patch_jpeg(source.bytes, source.info, product.patch, keep);
  if (format == image::Format::jpeg || format == image::Format::webp) stats.meet(Subject::lossy_picture);
  if (view.content == Content::cutout && product.image.pixels.format.has_alpha() &&
      !image::holds_alpha(*format))
    notice(with_cure(
        fmt::format("{} has no transparency, so the cut-outs are put on white", image::name_of(*format)),
        Cure::keep_transparency));
  const image::Metadata metadata = metadata_for(product, source.info);
  if (product.form == Product::Form::scan)
    return image::with_headers(product.scan, destination().quality, metadata, keep);
  return image::encode(product.image.pixels, metadata,
                       {*format, destination().quality, view.hints.max_bytes, keep});
}

}  // namespace facemill::pipeline
