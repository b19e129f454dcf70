// The part of a Session that changes records.
#include <fmt/format.h>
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
  if (moments_.at(index).has_failed) refuse("a record that has failed cannot be changed");
  return edited.try_emplace(index, file_.at(index)).first->second;
}

int Session::unused_track(const Item& clip) const {
  int last = -1;
  for (const Moment& moment : moments_of(clip)) {
    for (const Sighting& face : moment.faces) last = std::max(last, face.track.value_or(-1));
  }
  return last + 1;
}

/// Gives the track a box in each record between the two that lacks one.
void Session::fill_between(std::size_t from, const Box& start, std::size_t to, const Box& end, int track,
                           Edited& edited) const {
  const auto since_start = [&](std::size_t at) {
    return static_cast<float>(summaries_[at].frame - summaries_[from].frame);
  };
  for (std::size_t at = std::min(from, to) + 1; at < std::max(from, to); ++at) {
    if (!open(edited, at).place_of_track(track))
      open(edited, at).add(between(start, end, since_start(at) / since_start(to)), track);
  }
}

/// Given the track and the record of the box drawn before, it fills the frames between the two.
int Session::draw_track(std::size_t index, const Box& drawn, const Json& edit, Edited& edited) const {
  const std::size_t from = edit.value("from", index);
  const bool may_go_on = from != index && summaries_.at(from).item == summaries_[index].item &&
                         moments_[index].find(edit.at("track")) == nullptr;
  const Sighting* earlier = may_go_on ? moments_[from].find(edit.at("track")) : nullptr;
  const int track =
      earlier != nullptr ? edit["track"].get<int>() : unused_track(items_[summaries_[index].item]);
  open(edited, index).add(drawn, track);
  if (earlier != nullptr) fill_between(from, box(from, earlier->place), index, drawn, track, edited);
  return track;
}

/// From this record on, the track gets a new number, which it returns.
int Session::split_track(std::size_t index, int track, Edited& edited) const {
  const Item& clip = items_[summaries_[index].item];
  const auto has_it = [&](const Moment& moment) { return moment.find(track) != nullptr; };
  if (std::ranges::none_of(moments_of(clip).first(index - clip.first), has_it) ||
      std::ranges::none_of(moments_of(clip).subspan(index - clip.first), has_it))
    refuse("go to the frame within the track where its second part is to begin");
  const int second = unused_track(clip);
  for (std::size_t at = index; at < clip.first + clip.count; ++at) {
    if (const Sighting* face = moments_[at].find(track)) open(edited, at).renumber(face->place, second);
  }
  return second;
}

/// Each frame stays as visible as it was. A short gap between the two gets boxes, which are hidden.
void Session::join_tracks(const Item& clip, int track, int other, Edited& edited) const {
  constexpr double longest_filled_gap = 1;  // Seconds.
  const Sighting* previous = nullptr;
  for (std::size_t at = clip.first, previous_at = 0; at < clip.first + clip.count; ++at) {
    const Sighting* own = moments_[at].find(track);
    const Sighting* others = moments_[at].find(other);
    if (own != nullptr && others != nullptr)
      refuse(fmt::format("both tracks are in frame {}, so they are not one face", summaries_[at].frame));
    const Sighting* face = own != nullptr ? own : others;
    if (face == nullptr) continue;
    if (own != nullptr) open(edited, at).renumber(own->place, other);
    if (previous != nullptr && previous->track != face->track &&
        moments_[at].time - moments_[previous_at].time <= longest_filled_gap)
      fill_between(previous_at, box(previous_at, previous->place), at, box(at, face->place), other, edited);
    previous = face;
    previous_at = at;
  }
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
  const Item& clip = items_[summaries_[index].item];
  const Json track = edit.contains("track")
                         ? edit["track"]
                         : EditedRecord(file_.at(index)).face(edit.at("face")).value("track", Json());
  if (!edit.value("whole", false) || !clip.is_clip || !track.is_number_unsigned())
    return change(index, edit.at("face"));
  for (std::size_t at = clip.first; at < clip.first + clip.count; ++at) {
    if (const Sighting* face = moments_[at].find(track)) change(at, face->place);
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
    if (edit.at("from").get<std::string>().empty()) refuse("faces without a group are named one by one");
    for (std::size_t index = 0; index < summaries_.size(); ++index) {
      for (const Sighting& face : moments_[index].faces) {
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
  } else if (edit["do"] == "split") {
    answer["track"] = split_track(index, edit.at("track"), edited);
  } else if (edit["do"] == "join") {
    join_tracks(it, edit.at("track"), edit.at("other"), edited);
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
