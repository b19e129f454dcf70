#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collection/review/doubts.h"
#include "collection/review/edits.h"
#include "collection/review/record_file.h"
#include "collection/review/timeline.h"

namespace facemill::review {

/// What a review knows and can do, in the terms of its page. An item is a photo, or all the frames of a clip.
/// For one thread at a time. Throws InputError, or a JSON exception, for a request that makes no sense.
class Session {
 public:
  explicit Session(const std::string& path);

  /// Its file, how far it has got, and its revision.
  Json state() const;
  /// The items that a filter lets through, most doubtful first or as in the file.
  Json list(std::string_view filter, bool by_doubt, std::string_view text) const;
  Json item(std::size_t index) const;
  Json describe(std::size_t index) const;
  /// Describes up to so many records of one item.
  Json describe(std::size_t first, std::size_t count) const;
  Json timeline(std::size_t item) const { return timeline_of(moments_of(items_.at(item))); }
  /// A row for each person, the largest group first and the empty name last; and a face for each time that
  /// one appears.
  Json people() const;
  Json faces_of(std::string_view person) const;

  Record record(std::size_t index) const;
  /// The latest record up to this frame, in the clip that the record `index` is of.
  Record record_at_frame(std::size_t index, int frame) const;
  Box box(std::size_t index, std::size_t place) const { return EditedRecord(file_.at(index)).box(place); }

  /// Saves it, and returns what the page must know. Throws ChangedElsewhere, also if the page is out of date.
  Json apply(const Json& edit);

 private:
  struct Summary {
    Doubts doubts;
    bool has_exclusions = false;  ///< Whether a face has been taken out of a group.
    int frame = 0;
    std::size_t item = 0;
  };

  struct Item {
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t shown = 0;  ///< Its most doubtful record, when the review began.
    float doubt = 0;
    std::string name;
    bool is_clip = false;
  };
  using Edited = std::map<std::size_t, EditedRecord>;

  void summarise(std::size_t index, const Record& parsed);
  std::span<const Summary> summaries_of(const Item& it) const {
    return std::span(summaries_).subspan(it.first, it.count);
  }
  std::span<const Moment> moments_of(const Item& it) const {
    return std::span(moments_).subspan(it.first, it.count);
  }
  bool passes(const Item& it, std::string_view filter) const;
  void for_each_appearance(const std::function<void(std::size_t, const Sighting&)>& visit) const;

  EditedRecord& open(Edited& edited, std::size_t index) const;
  void plan(const Json& edit, Edited& edited, Json& answer) const;
  void forget_drafts(const Item& it, Edited& edited) const;
  void edit_face(const Json& edit, Edited& edited) const;
  int unused_track(const Item& clip) const;
  void fill_between(std::size_t from, const Box& start, std::size_t to, const Box& end, int track,
                    Edited& edited) const;
  int split_track(std::size_t index, int track, Edited& edited) const;
  void join_tracks(const Item& clip, int track, int other, Edited& edited) const;
  int draw_track(std::size_t index, const Box& drawn, const Json& edit, Edited& edited) const;
  RecordFile::Changes save(const RecordFile::Changes& changes);

  RecordFile file_;
  std::vector<Summary> summaries_;
  std::vector<Moment> moments_;  ///< One for each record, as the summaries are.
  std::vector<Item> items_;
  std::deque<RecordFile::Changes> undoings_;
  std::uint64_t revision_ = 0;
};

}  // namespace facemill::review
