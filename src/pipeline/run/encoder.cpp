#include "pipeline/run/encoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/cure.h"
#include "pipeline/records/redaction.h"
#include "pipeline/sinks/picture_sink.h"

namespace facemill::pipeline {
namespace {

void expect_one_picture(Record& record, std::size_t count, const std::string& destination) {
  if (count == 1 || record.failed()) return;
  const std::string start =
      fmt::format("{}: {} takes one picture", record.where(), destination == "-" ? "stdout" : destination);
  if (count == 0) return record.reject("no_face", start + ", but there is no face");
  record.reject("several_faces",
                with_cure(fmt::format("{}, but there are {}", start, count), Cure::keep_one_face));
}

}  // namespace

void Encoder::encode(Task& task) const {
  draft_products(task);
  task.file.side_files.clear();
  task.file.bytes = Bytes();
  if (task.frame) task.frame->decoded.reset();
  if (plan_.requires_faces() && !task.item.record.faces) task.item.record.faces.emplace();
}

void Encoder::draft_products(Task& task) const {
  if (!attempt_on(task, [&] { make_drafts(task); })) OutputFiles::discard(std::exchange(task.drafts, {}));
  task.products.clear();
}

void Encoder::make_drafts(Task& task) const {
  Record& record = task.item.record;
  // A later step's filter may have dropped the face.
  std::erase_if(task.products, [&](const Product& it) {
    return it.view.face && record.find_face(*it.view.face) == nullptr;
  });
  for (std::size_t link = 0; link < plan_.chain.size(); ++link) {
    const std::optional<Destination>& destination = plan_.chain[link].destination;
    if (destination && takes_one_picture(*destination, task) &&
        !(task.frame && destination->takes_video(record)))
      expect_one_picture(record, std::ranges::count(task.products, link, &Product::link), destination->path);
  }
  if (record.failed()) return;
  for (const Product& product : task.products) {
    const Sink& to = sink(product.link);
    std::set<std::string> people;
    if (to.destination().goes_by_person())
      people = plan_.hides_identities_at(product.link, record) ? visible_people(record, product.view.face)
                                                               : record.people(product.view.face);
    if (people.empty()) people.emplace();
    to.draft(task, product, people);
  }
  // The members of a sample must follow one another.
  const auto joins = [](const Link& link) { return link.destination && link.destination->joins; };
  if (std::ranges::any_of(plan_.chain, joins))
    std::ranges::stable_sort(task.drafts, {}, [](const Draft& draft) {
      return std::pair(draft.link, sample_key(draft.output.member));
    });
}

}  // namespace facemill::pipeline
