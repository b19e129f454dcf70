#include "pipeline/sinks/page_muxer.h"

#include <algorithm>
#include <utility>

#include "codec/image/exif.h"
#include "core/cure.h"

namespace facemill::pipeline {
namespace {

class PageMuxer final : public Muxer {
 public:
  explicit PageMuxer(const PictureSink& sink) : sink_(sink) {}

  void add(Task& page) override {
    if (!page.item.record.failed()) ++sound_pages_;
    Draft* part = part_of(page);
    if (part == nullptr) return;
    all_pages_ = page.file.info.frames;
    pages_.push_back(std::exchange(part->bytes, {}));
  }

  void hand_over(Task& page) override {
    Draft* part = part_of(page);
    if (part == nullptr) return;
    if (sound_pages_ != all_pages_)
      throw InputError("incomplete",
                       with_cure("another of its pages has failed or is not listed", Cure::name_by_frame));
    if (pages_.empty()) {
      if (!file_) throw InputError(failure_, "the file with its pages could not be written");
      part->output = *file_;
      part->key = 0;
      return;
    }
    const std::vector<Bytes> pages = std::exchange(pages_, {});
    part->part_of.reset();
    place_ = part - page.drafts.data();
    sink_.store(*part, page.item.record, [&] { return image::join_tiff_structures(pages); });
  }

  void published(const Task& page) override {
    const std::optional<std::size_t> place = std::exchange(place_, {});
    if (!place) return;
    const Record& record = page.item.record;
    record.failed() ? void(failure_ = record.error.code) : void(file_ = page.drafts[*place].output);
  }

 private:
  Draft* part_of(Task& page) const {
    const auto found =
        std::ranges::find_if(page.drafts, [&](const Draft& draft) { return draft.part_of == sink_.link(); });
    return found == page.drafts.end() ? nullptr : &*found;
  }

  const PictureSink& sink_;
  std::vector<Bytes> pages_;
  int sound_pages_ = 0;
  int all_pages_ = 0;

  std::optional<std::size_t> place_;  ///< Which draft of the page that is being published holds the file.
  std::optional<Output> file_;
  std::string failure_;  ///< The error's code, if the file has not been written.
};

}  // namespace

std::unique_ptr<Muxer> join_pages(const PictureSink& sink) { return std::make_unique<PageMuxer>(sink); }

}  // namespace facemill::pipeline
