// The part of a Session that changes records.
#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "collection/review/session.h"
#include "core/text.h"
#include "pipeline/records/json.h"
#include "pipeline/sources/given_faces.h"

namespace facemill::review {
namespace {

constexpr std::size_t max_undoings = 1000;
constexpr std::size_t max_name_bytes = 200;

[[noreturn]] void refuse(const std::string& cause) { throw InputError("bad_record", cause); }

Box box_in(const Json& edit) {
  const Json& numbers = edit.at("box");
  const Box box{numbers.at(0), numbers.at(1), numbers.at(2), numbers.at(3)};
  if (!(box.width >= 2 && box.height >= 2)) refuse("a box needs two pixels a side");
  return box;
}

std::string person_in(const Json& edit) {
  std::string person = edit.at("person");
  if (person.size() > max_name_bytes || printable(person) != person)
    refuse("a name is up to 200 bytes of printable text");
  return person;
}

Box between(const Box& from, const Box& to, float share) {
  return {std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share),
          std::lerp(from.width, to.width, share), std::lerp(from.height, to.height, share)};
}

}  // namespace

EditedRecord& Session::open(Edited& edited, std::size_t index) const {
  if (record(index).failed()) refuse("a record that has failed cannot be changed");
  return edited.try_emplace(index, file_.at(index)).first->second;
}

/// Given the track and the record of the box drawn before, it fills the frames between the two.
int Session::draw_track(std::size_t index, const Box& drawn, const Json& edit, Edited& edited) const {
  const Item& clip = items_[summaries_[index].item];
  const std::size_t from = edit.value("from", index);
  const bool may_go_on = from != index && summaries_.at(from).item == summaries_[index].item &&
                         !open(edited, index).place_of_track(edit.at("track"));
  const std::optional<std::size_t> earlier =
      may_go_on ? EditedRecord(file_.at(from)).place_of_track(edit.at("track")) : std::nullopt;
  const int track = earlier ? edit["track"].get<int>()
                            : std::ranges::max(summaries_of(clip), {}, &Summary::last_track).last_track + 1;
  open(edited, index).add(drawn, track);
  if (!earlier) return track;
  const auto frame_of_record = [&](std::size_t at) { return static_cast<float>(record(at).frame.value()); };
  const Box start = box(from, *earlier);
  for (std::size_t at = std::min(from, index) + 1; at < std::max(from, index); ++at) {
    const float share =
        (frame_of_record(at) - frame_of_record(from)) / (frame_of_record(index) - frame_of_record(from));
    if (!open(edited, at).place_of_track(track)) open(edited, at).add(between(start, drawn, share), track);
  }
  return track;
}

void Session::edit_face(const Json& edit, Edited& edited) const {
  const std::size_t index = edit.at("record");
  const auto change = [&](std::size_t at, std::size_t place) {
    EditedRecord& changed = open(edited, at);
    if (edit["do"] == "move") return changed.move(place, box_in(edit));
    if (edit["do"] == "remove") return changed.remove(place);
    if (edit["do"] == "keep") return changed.keep(place, edit.at("visible"));
    if (edit["do"] == "name") return changed.name(place, person_in(edit));
    refuse("there is no such edit");
  };
  const Json track = open(edited, index).face(edit.at("face")).value("track", Json());
  const Item& clip = items_[summaries_[index].item];
  if (!edit.value("whole", false) || !clip.is_clip || !track.is_number_unsigned())
    return change(index, edit["face"]);
  for (std::size_t at = clip.first; at < clip.first + clip.count; ++at) {
    if (summaries_[at].last_track < track) continue;
    if (const std::optional<std::size_t> place = EditedRecord(file_.at(at)).place_of_track(track))
      change(at, *place);
  }
}

/// A redacted clip is listed by its last frame, whichever frame has been changed.
void Session::forget_drafts(const Item& it, Edited& edited) const {
  const std::size_t last = it.first + it.count - 1;
  if (const Record end = record(last); end.redacted && !end.failed()) open(edited, last);
  for (auto& [index, changed] : edited) {
    if (record(index).redacted) changed.forget_draft();
  }
}

void Session::plan(const Json& edit, Edited& edited, Json& answer) const {
  if (edit["do"] == "rename") {
    for (std::size_t index = 0; index < summaries_.size(); ++index) {
      for (const Named& face : summaries_[index].people) {
        if (edit.at("from") == face.person) open(edited, index).name(face.place, person_in(edit));
      }
      if (summaries_[index].has_exclusions)
        open(edited, index).rename_exclusions(edit.at("from"), person_in(edit));
    }
    return;
  }
  const std::size_t index = edit.at("record");
  const Item& it = items_[summaries_.at(index).item];
  if (edit["do"] == "approve") {
    const bool whole = edit.value("whole", false);
    for (std::size_t at = whole ? it.first : index; at < (whole ? it.first + it.count : index + 1); ++at)
      open(edited, at).approve();
  } else if (edit["do"] != "add") {
    edit_face(edit, edited);
  } else if (it.is_clip) {
    answer["track"] = draw_track(index, box_in(edit), edit, edited);
  } else {
    open(edited, index).add(box_in(edit), {});
  }
  if (edit["do"] != "approve" && edit["do"] != "name") forget_drafts(it, edited);
}

RecordFile::Changes Session::save(const RecordFile::Changes& changes) {
  RecordFile::Changes undoing = file_.save(changes);
  for (const auto& [index, text] : changes) summarise(index, record(index));
  ++revision_;
  return undoing;
}

Json Session::apply(const Json& edit) {
  if (edit.at("revision") != revision_)
    throw ChangedElsewhere("another tab has made changes; load this page again");
  Json answer;
  if (edit.at("do") == "undo") {
    if (undoings_.empty()) refuse("there is nothing to undo");
    answer["record"] = save(undoings_.back()).begin()->first;
    undoings_.pop_back();
  } else {
    Edited edited;
    plan(edit, edited, answer);
    RecordFile::Changes changes;
    for (const auto& [index, changed] : edited) {
      // Nothing is saved that a later step would refuse.
      Record check = parse_record(changes[index] = changed.text(), "the change");
      if (check.failed()) refuse(check.error.message);
      if (check.size && check.size->area() > 0 && edit.contains("box"))
        pipeline::fit_to_picture(check, *check.size);
    }
    if (!changes.empty()) undoings_.push_back(save(changes));
    if (undoings_.size() > max_undoings) undoings_.pop_front();
  }
  answer["state"] = state();
  return answer;
}

}  // namespace facemill::review
