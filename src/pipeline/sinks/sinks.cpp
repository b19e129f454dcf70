#include "pipeline/sinks/sinks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <map>
#include <utility>
#include "codec/image/encode.h"
#include "core/cure.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "engine/import/npy.h"
#include "pipeline/resume/tar_parts.h"

namespace facemill::pipeline {
namespace {

class StreamSink : public Sink {
 public:
  Growth add(Draft& draft) override {
    file_.write(draft.bytes);
    return {};
  }

 private:
  File file_ = File::standard_output();
};

/// A file that is NAME.partial until it is whole. Nothing is touched until there is something to write, so a
/// refused --resume leaves no trace.
class GrowingSink : public Sink {
 public:
  GrowingSink(std::string path, OutputFiles& files) : path_(std::move(path)), files_(files) {
    files.reserve(path_);
  }

  void go_on_from(Growth kept) override { size_ = kept.bytes; }

  void finish() override {
    complete(file());
    file().close();
    publish(partial_, path_, replace_);
  }

 protected:
  std::uint64_t size() const { return size_; }
  const std::string& earlier_path() const { return exists(partial_) ? partial_ : path_; }

  void append(ByteView bytes) {
    file().write(bytes);
    size_ += bytes.size();
  }

 private:
  virtual void complete(const File& file) = 0;

  File& file() {
    if (file_) return *file_;
    replace_ = files_.reserve(path_);  // Again, now that the inputs are known.
    if (size_ != 0 || (files_.resumes() && exists(earlier_path()))) rename_file(earlier_path(), partial_);
    File& opened = file_.emplace(File::to_write(partial_));
    opened.lock();
    opened.cut(size_);
    return opened;
  }

  std::string path_;
  std::string partial_ = path_ + ".partial";
  OutputFiles& files_;
  std::optional<File> file_;
  std::uint64_t size_ = 0;
  Replace replace_ = Replace::no;
};

class TarSink : public GrowingSink {
 public:
  using GrowingSink::GrowingSink;

  Growth add(Draft& draft) override {
    if (draft.page == Draft::Page::bound_earlier) return {};
    const ByteView member = encoder_.member(draft.output.member, draft.bytes);
    append(member);
    return {member.size()};
  }

 private:
  void complete(const File& file) override { file.write(TarEncoder::trailer()); }

  TarEncoder encoder_;
};

/// Tars of so many samples each. One is closed only when the next has a sample, so none is empty.
class TarPartsSink : public Sink {
 public:
  TarPartsSink(const Destination& destination, OutputFiles& files)
      : destination_(destination), files_(files) {
    // Any that is in the way is refused now, and not hours from now.
    for (std::size_t part = 0; exists(destination.path_of_part(part)); ++part)
      files.reserve(destination.path_of_part(part));
    open(0);
  }

  Growth add(Draft& draft) override {
    const std::string sample(sample_key(draft.output.member));
    const bool is_new = std::exchange(last_sample_, sample) != sample;
    if (is_new && samples_ == (part_ + 1) * destination_.max_samples) {
      tar_->finish();
      sync_file_system(destination_.folder);
      open(part_ + 1);
    }
    samples_ += is_new ? 1 : 0;
    draft.output.path = destination_.path_of_part(part_);
    return {tar_->add(draft).bytes, is_new ? 1U : 0U};
  }

  void go_on_from(Growth kept) override {
    samples_ = kept.samples;
    last_sample_.clear();
    open(kept.samples == 0 ? 0 : (kept.samples - 1) / destination_.max_samples);
    const std::vector<GrownPart> parts = parts_on_disk(destination_);
    for (std::size_t part = 0; part < part_; ++part) kept.bytes -= parts.at(part).size;
    tar_->go_on_from(kept);
  }

  void finish() override { tar_->finish(); }

 private:
  void open(std::size_t part) { tar_.emplace(destination_.path_of_part(part_ = part), files_); }

  const Destination& destination_;
  OutputFiles& files_;
  std::optional<TarSink> tar_;
  std::size_t part_ = 0;
  std::uint64_t samples_ = 0;
  std::string last_sample_;
};

class StackSink : public GrowingSink {
 public:
  using GrowingSink::GrowingSink;

  void check(std::span<const Draft> drafts) override {
    const Shape& wanted = size() == 0 ? drafts.front().shape : row_;
    for (const Draft& draft : drafts) {
      if (draft.shape == wanted) continue;
      throw InputError("shape_mismatch", with_cure(fmt::format("a {} tensor cannot be stacked on {} ones",
                                                               to_string(draft.shape), to_string(wanted)),
                                                   Cure::same_size));
    }
  }

  Growth add(Draft& draft) override {
    const std::uint64_t before = size();
    const Pixels& pixels = draft.image.pixels;
    if (before == 0) {
      row_ = draft.shape;
      type_ = pixels.format.type;
      append(header(0));
    }
    draft.output.row = rows();
    append({pixels.row(0), pixels.bytes()});
    return {size() - before};
  }

  void go_on_from(Growth kept) override {
    GrowingSink::go_on_from(kept);
    if (kept.bytes == 0) return;
    const auto [shape, type, bytes] =
        net::read_npy_header(File::to_read(earlier_path()).read_range(0, 512), earlier_path());
    row_ = Shape(std::span(shape.begin() + std::min(shape.rank(), 1), shape.end()));
    type_ = type;
  }

 private:
  Bytes header(Index rows) const {
    Shape shape{rows};
    for (const Index side : row_) shape.push_back(side);
    return net::npy_header(shape, type_);
  }

  Index rows() const {
    return size() == 0 ? 0
                       : static_cast<Index>(size() - header(0).size()) / (row_.elements() * size_of(type_));
  }

  void complete(const File& file) override {
    file.seek(0);
    file.write(header(rows()));
  }

  Shape row_;
  DataType type_ = DataType::f32;
};

class SheetSink : public Sink {
 public:
  SheetSink(const Destination& destination, Size grid, OutputFiles& files)
      : destination_(destination), grid_(grid), files_(files) {
    if (!destination.goes_by_person()) files.reserve(place_of("", 0).path);
  }

  Growth add(Draft& draft) override {
    Page& page = pages_[draft.person];
    draft.output.path = place_of(draft.person, page.number).path;
    draft.output.cell = std::ssize(page.cells);
    page.cells.push_back(draft.image);
    if (destination_.path.empty() && std::ssize(page.cells) == grid_.area()) write(draft.person, page);
    return {};
  }

  void finish() override {
    for (auto& [person, page] : pages_) {
      if (!page.cells.empty()) write(person, page);
    }
    if (pages_.empty() && !destination_.path.empty())
      throw InputError("no_face", fmt::format("nothing to put on {}", destination_.path));
  }

 private:
  struct Page {
    int number = 0;
    std::vector<Image> cells;
  };

  Destination::Place place_of(const std::string& person, int page) const {
    Destination::Place place = destination_.place(
        {.name = fmt::format("sheet_{:04}", page), .person = person}, Content::photo, image::Format::jpeg);
    // No name can end so, since its own percent signs are escaped.
    if (page > 0 && !destination_.names.has(PathTemplate::Field::stem))
      place.path.insert(without_extension(place.path).size(), fmt::format("%page{}", page + 1));
    return place;
  }

  /// A single sheet grows both ways, so as to stay within what formats can hold.
  Image pasted(const std::vector<Image>& cells) const {
    const Pixels& first = cells.front().pixels;
    const int count = static_cast<int>(cells.size());
    const int wide = destination_.path.empty() ? 0 : static_cast<int>(std::ceil(std::sqrt(count)));
    const int columns = std::min(count, std::max(grid_.width, wide));
    const int rows = static_cast<int>(ceil_div(count, columns));
    Image sheet = Image::allocate({columns * first.size.width, rows * first.size.height}, first.format);
    std::memset(sheet.pixels.data, 0, sheet.pixels.bytes());
    for (int i = 0; i < count; ++i) {
      for (int y = 0; y < first.size.height; ++y) {
        std::memcpy(sheet.pixels.row(i / columns * first.size.height + y) + i % columns * first.row_bytes(),
                    cells[i].pixels.row(y), first.row_bytes());
      }
    }
    return sheet;
  }

  void write(const std::string& person, Page& page) {
    const Destination::Place place = place_of(person, page.number);
    const Replace replace = files_.reserve(place.path);
    const image::EncodeOptions options{place.format.value_or(image::Format::jpeg), destination_.quality};
    publish_file(place.path, image::encode(pasted(page.cells).pixels, {}, options), replace);
    page = {page.number + 1};
  }

  const Destination& destination_;
  Size grid_;
  OutputFiles& files_;
  std::map<std::string, Page> pages_;  ///< The one being filled, for each person or for everyone.
};

}  // namespace

std::unique_ptr<Sink> open_sink(const Link& link, OutputFiles& files) {
  if (!link.destination || link.destination->joins) return nullptr;
  if (link.destination->max_samples != 0) return std::make_unique<TarPartsSink>(*link.destination, files);
  switch (link.destination->kind) {
    case Destination::Kind::stream:
      return std::make_unique<StreamSink>();
    case Destination::Kind::tar:
      return std::make_unique<TarSink>(link.destination->path, files);
    case Destination::Kind::stack:
      return std::make_unique<StackSink>(link.destination->path, files);
    case Destination::Kind::sheets:
      return std::make_unique<SheetSink>(*link.destination, link.plan.sheet, files);
    default:
      return nullptr;
  }
}

}  // namespace facemill::pipeline
