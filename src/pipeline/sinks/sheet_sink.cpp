// Contact sheets: cells of one size, pasted into pages in the order of their records.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "codec/image/encode.h"
#include "core/paths.h"
#include "pipeline/sinks/registry.h"
#include "pipeline/sinks/sink.h"

namespace facemill::pipeline {
namespace {

class SheetSink final : public Sink {
 public:
  SheetSink(const SinkServices& services, std::size_t link) : Sink(services, link) {
    if (!destination().goes_by_person()) services.files.reserve(place_of("", 0).path);
  }

  void draft(Task& task, const Product& product, const std::set<std::string>& people) const override {
    for (const std::string& person : people) {
      Draft& cell = new_draft(task, product.view);
      cell.image = product.image;
      cell.person = person;
    }
  }

  Growth add(Draft& draft) override {
    Page& page = pages_[draft.person];
    draft.output.path = place_of(draft.person, page.number).path;
    draft.output.cell = std::ssize(page.cells);
    page.cells.push_back(draft.image);
    if (destination().path.empty() && std::ssize(page.cells) == grid_.area()) write(draft.person, page);
    return {};
  }

  void finish() override {
    for (auto& [person, page] : pages_) {
      if (!page.cells.empty()) write(person, page);
    }
    if (pages_.empty() && !destination().path.empty())
      throw InputError("no_face", fmt::format("nothing to put on {}", destination().path));
  }

 private:
  struct Page {
    int number = 0;
    std::vector<Image> cells;
  };

  Destination::Place place_of(const std::string& person, int page) const {
    Destination::Place place = destination().place(
        {.name = fmt::format("sheet_{:04}", page), .person = person}, Content::photo, image::Format::jpeg);
    // No name can end so, since its own percent signs are escaped.
    if (page > 0 && !destination().names.has(PathTemplate::Field::stem))
      place.path.insert(without_extension(place.path).size(), fmt::format("%page{}", page + 1));
    return place;
  }

  /// A single sheet grows both ways, so as to stay within what formats can hold.
  Image pasted(const std::vector<Image>& cells) const {
    const Pixels& first = cells.front().pixels;
    const int count = static_cast<int>(cells.size());
    const int wide = destination().path.empty() ? 0 : static_cast<int>(std::ceil(std::sqrt(count)));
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
    const Replace replace = services().files.reserve(place.path);
    const image::EncodeOptions options{place.format.value_or(image::Format::jpeg), destination().quality};
    if (options.format == image::Format::jpeg || options.format == image::Format::webp)
      services().stats.meet(Subject::lossy_picture);
    publish_file(place.path, image::encode(pasted(page.cells).pixels, {}, options), replace);
    page = {page.number + 1};
  }

  Size grid_ = services().plan.chain[link()].step.sheet;
  std::map<std::string, Page> pages_;  ///< The one being filled, for each person or for everyone.
};

}  // namespace

std::unique_ptr<Sink> open_sheet_sink(const SinkServices& services, std::size_t link) {
  return std::make_unique<SheetSink>(services, link);
}

}  // namespace facemill::pipeline
