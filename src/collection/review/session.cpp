#include "collection/review/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "codec/video/clip.h"
#include "core/hash.h"
#include "core/paths.h"
#include "core/system/resources.h"
#include "core/text.h"
#include "engine/cpu/thread_pool.h"
#include "pipeline/records/json.h"
#include "pipeline/records/redaction.h"
#include "pipeline/sources/inputs.h"

namespace facemill::review {

Session::Session(const std::string& path) : file_(path), summaries_(file_.size()), moments_(file_.size()) {
  std::vector<Item> singles(file_.size());
  std::vector<std::uint64_t> paths(file_.size());
  cpu::ThreadPool(usable_cores()).for_ranges(std::ssize(singles), 256, [&](Index first, Index last) {
    for (auto i = static_cast<std::size_t>(first); std::cmp_less(i, last); ++i) {
      const Record parsed = record(i);
      summarise(i, parsed);
      singles[i] = {
          i,
          1,
          i,
          summaries_[i].doubts.weight,
          as_utf8(parsed.name),
          parsed.frame && video::is_named_like_a_clip(parsed.member.empty() ? parsed.path : parsed.member)};
      paths[i] = hash_of(parsed.member, hash_of(parsed.path));
    }
  });
  for (std::size_t i = 0; i < singles.size(); ++i) {
    if (i == 0 || !singles[i].is_clip || !items_.back().is_clip || paths[i] != paths[i - 1]) {
      items_.push_back(std::move(singles[i]));
    } else {
      Item& clip = items_.back();
      ++clip.count;
      if (singles[i].doubt > clip.doubt) clip.shown = i;
      clip.doubt = std::max(clip.doubt, singles[i].doubt);
    }
    summaries_[i].item = items_.size() - 1;
  }
}

Record Session::record(std::size_t index) const {
  Record parsed = parse_record(file_.at(index), fmt::format("record {}", index + 1));
  parsed.name = pipeline::Namer("").name(parsed);
  return parsed;
}

Record Session::record_at_frame(std::size_t index, int frame) const {
  const Item& clip = items_[summaries_.at(index).item];
  const std::span<const Summary> frames = summaries_of(clip);
  const auto later = std::ranges::upper_bound(frames, frame, {}, &Summary::frame);
  return record(clip.first + std::max<std::ptrdiff_t>(later - frames.begin() - 1, 0));
}

void Session::summarise(std::size_t index, const Record& parsed) {
  const auto is_excluded = [](const FaceRecord& face) { return !face.not_person.empty(); };
  summaries_[index] = {doubts_of(parsed),
                       !parsed.failed() && parsed.faces && std::ranges::any_of(*parsed.faces, is_excluded),
                       parsed.frame.value_or(0), summaries_[index].item};
  moments_[index] = moment_of(parsed);
}

bool Session::passes(const Item& it, std::string_view filter) const {
  const auto count = [&](ReviewState state) {
    return std::ranges::count(moments_of(it), state, &Moment::review);
  };
  const auto has_reason = [&](const Summary& summary) {
    return std::ranges::count(summary.doubts.reasons, filter) != 0;
  };
  if (filter == "approved" || filter == "open")
    return std::cmp_equal(count(ReviewState::approved), it.count) == (filter == "approved");
  if (filter == "edited") return count(ReviewState::edited) != 0;
  return filter == "all" || std::ranges::any_of(summaries_of(it), has_reason);
}

Json Session::state() const {
  const auto count = [&](std::string_view filter) {
    return std::ranges::count_if(items_, [&](const Item& it) { return passes(it, filter); });
  };
  return {{"file", as_utf8(file_of(file_.path()))},
          {"items", items_.size()},
          {"approved", count("approved")},
          {"failed", count("failed")},
          {"revision", revision_}};
}

Json Session::list(std::string_view filter, bool by_doubt, std::string_view text) const {
  const std::string wanted = lower_case(text);
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    if (passes(items_[i], filter) &&
        (wanted.empty() || lower_case(items_[i].name).find(wanted) != std::string::npos))
      chosen.push_back(i);
  }
  if (by_doubt)
    std::stable_sort(chosen.begin(), chosen.end(),
                     [&](std::size_t a, std::size_t b) { return items_[a].doubt > items_[b].doubt; });
  return chosen;
}

Json Session::item(std::size_t index) const {
  const Item& it = items_.at(index);
  return {{"first", it.first},
          {"count", it.count},
          {"isClip", it.is_clip},
          {"approved", passes(it, "approved")},
          {"shown", describe(it.shown)}};
}

Json Session::describe(std::size_t index) const {
  const Record parsed = record(index);
  Json faces = Json::array();
  Json dropped = Json::array();
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
  for (const FaceRecord& face : parsed.faces.value_or(std::vector<FaceRecord>())) {
    if (parsed.failed()) break;
    faces[face.place] = {{"box", json_of(face.box)},
                         {"score", or_null(face.score)},
                         {"keep", face.keep},
                         {"person", face.person.empty() ? Json() : Json(as_utf8(face.person))},
                         {"track", or_null(face.track)},
                         {"spared", face.spare == Spare::spared}};
  }
  for (const DroppedFace& face : parsed.dropped) {
    if (face.box)
      dropped.push_back(
          {{"box", json_of(*face.box)}, {"reason", face.reason}, {"visible", !is_hidden(face)}});
  }
  const Size size = parsed.size.value_or(Size{});
  return {{"index", index},
          {"item", summaries_[index].item},
          {"name", as_utf8(parsed.name)},
          {"width", size.width},
          {"height", size.height},
          {"frame", or_null(parsed.frame)},
          {"error", parsed.failed() ? Json(as_utf8(parsed.error.message)) : Json()},
          {"review", word_of(review_states, parsed.review)},
          {"reasons", summaries_[index].doubts.reasons},
          {"faces", faces},
          {"dropped", dropped}};
}

Json Session::describe(std::size_t first, std::size_t count) const {
  const Item& it = items_[summaries_.at(first).item];
  Json all = Json::array();
  for (std::size_t index = first; index < std::min(first + count, it.first + it.count); ++index)
    all.push_back(describe(index));
  return all;
}

/// A track counts once.
void Session::for_each_appearance(const std::function<void(std::size_t, const Sighting&)>& visit) const {
  for (const Item& it : items_) {
    std::set<std::pair<std::string_view, int>> tracks;
    for (std::size_t index = it.first; index < it.first + it.count; ++index) {
      for (const Sighting& face : moments_[index].faces) {
        if (!face.track || tracks.emplace(face.person, *face.track).second) visit(index, face);
      }
    }
  }
}

Json Session::people() const {
  std::map<std::string_view, std::size_t> counts;
  for_each_appearance([&](std::size_t /*index*/, const Sighting& face) { ++counts[face.person]; });
  std::vector<std::pair<std::string_view, std::size_t>> rows(counts.begin(), counts.end());
  std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) {
    return std::pair(!a.first.empty(), a.second) > std::pair(!b.first.empty(), b.second);
  });
  Json all = Json::array();
  for (const auto& [name, count] : rows) all.push_back({{"name", name}, {"count", count}});
  return all;
}

Json Session::faces_of(std::string_view person) const {
  Json faces = Json::array();
  for_each_appearance([&](std::size_t index, const Sighting& face) {
    if (face.person == person) faces.push_back({{"record", index}, {"face", face.place}});
  });
  return faces;
}

}  // namespace facemill::review
