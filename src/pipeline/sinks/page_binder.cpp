#include "pipeline/sinks/page_binder.h"

#include <algorithm>

#include "codec/image/exif.h"

namespace facemill::pipeline {

using Page = Draft::Page;

void withdraw(Task& task, const InputError& error) {
  task.unwrite_record();
  task.fail(error);
  OutputFiles::discard(task.drafts);
  task.drafts.clear();
}

PageBinder::Owned PageBinder::pass(Owned tasks, bool last) {
  Owned ready;
  for (std::unique_ptr<Task>& task : tasks) {
    const Record& record = task->item.record;
    if (!pages_.empty() && !record.is_later_page_than(pages_.back()->item.record)) close_file(ready);
    const bool is_held =
        !pages_.empty() || task->has_draft(Page::loose) || (record.frame && record.failed() && !task->frame);
    (is_held ? pages_ : ready).push_back(std::move(task));
    seen_ = record.frame.value_or(0) == 0 ? 1 : seen_ + 1;
    if (is_held && record.frame.value_or(0) + 1 >= record.frames.value_or(0)) close_file(ready);
  }
  if (last) close_file(ready);
  return ready;
}

void PageBinder::close_file(Owned& ready) {
  std::vector<Task*> loose;
  for (const std::unique_ptr<Task>& page : pages_) {
    if (page->has_draft(Page::loose)) loose.push_back(page.get());
  }
  try {
    const auto has_failed = [](const std::unique_ptr<Task>& page) { return page->item.record.failed(); };
    if (!loose.empty() &&
        (seen_ != loose.front()->info.frames || std::any_of(pages_.begin(), pages_.end(), has_failed)))
      throw InputError("incomplete",
                       with_cure("another of its pages has failed or is not listed", Cure::name_by_frame));
    for (std::size_t link = 0; link < settings_.chain.size(); ++link) bind(link);
  } catch (const InputError& error) {
    for (Task* page : loose) withdraw(*page, error);
  }
  for (Task* page : loose) {
    if (page->text.empty()) page->write_record();
  }
  std::move(pages_.begin(), pages_.end(), std::back_inserter(ready));
  pages_.clear();
}

void PageBinder::bind(std::size_t link) {
  std::vector<Bytes> files;
  Draft* first = nullptr;
  for (const std::unique_ptr<Task>& page : pages_) {
    for (Draft& draft : page->drafts) {
      if (draft.link != link || draft.page != Page::loose) continue;
      files.push_back(std::exchange(draft.bytes, {}));
      draft.page = first == nullptr ? Page::binds_others : Page::bound_earlier;
      if (first == nullptr) first = &draft;
      if (first != &draft) draft.key = 0;
    }
  }
  if (first == nullptr) return;
  first->bytes = image::join_tiff_structures(files);
  if (first->output.path == "-" || !first->output.member.empty()) return;
  if (files_.look_ahead(*first, pages_.front()->item.record)) files_.stage(*first, first->bytes);
  first->bytes = Bytes();
}

}  // namespace facemill::pipeline
