// What is known about one input: a line of JSON, in typed form. fields.h lists the fields that are stored.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/keywords.h"
#include "vision/face/face.h"

namespace facemill {

constexpr int record_version = 1;
constexpr std::size_t max_record_bytes = std::size_t{64} << 20U;
constexpr int max_record_depth = 64;
constexpr std::size_t max_landmarks = 65'536;
constexpr std::size_t max_faces = 10'000;

/// The members of a JSON object that we do not know, as they will be written: `,"key":value` for each.
/// Those that we write but never read, `values` and `checks`, are kept here too.
using UnknownFields = std::string;

/// A picture or tensor that a step has written.
struct Output {
  std::string step;
  std::string path;
  std::string member;                ///< Inside the tar at `path`.
  std::optional<std::int64_t> row;   ///< Of the stacked tensor at `path`.
  std::optional<std::int64_t> cell;  ///< Of the contact sheet at `path`, in reading order.
  bool redacted = false;             ///< A later step has made it of a redacted picture.
  UnknownFields unknown;

  bool is_redacted() const { return redacted || step == "redact"; }
};

/// How a face's crop was cut.
struct Alignment {
  Affine matrix;  ///< From source to crop coordinates.
  Size size;
  float scale = 1;   ///< Crop pixels per source pixel.
  float padded = 0;  ///< The share of the crop that lies outside the photo.
  std::string pad;   ///< What fills that share, spelled as for --pad.
  UnknownFields unknown;
};

/// Why a face that resembles a spared person is visible, or is not.
enum class Spare : std::uint8_t { none, spared, too_far, ambiguous, another_is_nearer, doubtful, unproven };

/// A face in the coordinates of the upright source.
struct FaceRecord : face::Face {
  std::optional<int> track;  ///< In a clip: the same number for one face through a shot.
  bool keep = false;         ///< `redact` leaves it visible.
  std::string person;
  std::optional<float> distance;        ///< From that person. A name that somebody gave has none.
  std::vector<std::string> not_person;  ///< The groups that somebody has taken the face out of.
  Spare spare = Spare::none;
  std::vector<float> embedding;
  bool lists_embedding = false;  ///< Otherwise it was needed only along the way, and is not written.
  std::string signature;         ///< In base64: what a later copy of the face is known by.
  std::optional<Alignment> align;
  std::vector<Output> outputs;
  UnknownFields unknown;
  std::size_t place = 0;  ///< In the list that it was read from, which need not be sorted. Not written.

  bool may_be(const std::string& name) const {
    return std::ranges::find(not_person, name) == not_person.end();
  }
};

/// Whether a person is p0, p1 and so on: a group that nobody has named.
bool is_group_number(std::string_view person);

struct DroppedFace {
  int id = 0;
  std::string reason;
  std::optional<Box> box;
  std::optional<float> value;  ///< What was measured.
  bool visible = false;        ///< `redact` has left it so. It is only a report: a later run decides again.
  UnknownFields unknown;
  float limit = 0;  ///< What the filter allows. For messages; not written.
  /// The filter is one that the user has named in this very command. Not written.
  bool by_named_filter = false;
};

enum class Status : std::uint8_t { ok, no_face, rejected, error };

enum class ReviewState : std::uint8_t { none, edited, approved };
inline constexpr std::array<Keyword<ReviewState>, 2> review_states{
    {{"edited", ReviewState::edited}, {"approved", ReviewState::approved}}};

struct Failure {
  std::string code;
  std::string message;
  UnknownFields unknown;
  bool earlier = false;  ///< It came with the record, from an earlier command. Not written.
};

/// Empty strings stand for absent fields. Paths and names are bytes, not necessarily UTF-8.
struct Record {
  std::string path;
  std::string member;  ///< The picture inside the tar at `path`.
  std::string name;
  Status status = Status::ok;
  Failure error;  ///< If `failed()`.
  std::optional<Size> size;
  std::optional<int> frame;    ///< The page or frame that the record is of, from 0.
  std::optional<int> frames;   ///< How many the file has, if several.
  std::optional<double> time;  ///< Of a clip's frame, in seconds.
  std::optional<int> stream;   ///< The index of a clip's moving picture, if the file has other pictures too.
  std::string detector;
  std::string search;
  std::string landmarker;
  std::string segmenter;
  std::string embedder;
  bool redacted = false;                   ///< `redact` has run on it, even if it failed.
  std::string redacted_by;                 ///< The version, and the step with its options.
  ReviewState review = ReviewState::none;  ///< What `review` says, which stays among the unknown fields.
  std::vector<Output> outputs;
  std::vector<DroppedFace> dropped;
  /// Absent until somebody has looked. Every face has a box: one given by landmarks alone gets their bounds.
  std::optional<std::vector<FaceRecord>> faces;
  UnknownFields unknown;

  bool failed() const { return status == Status::rejected || status == Status::error; }
  /// The input is bad. `code` is one of those in docs/records.md; `message` names the file and the cause.
  void fail(std::string code, std::string message);
  /// The input is sound, but does not meet what the options ask for.
  void reject(std::string code, std::string message);

  /// Makes the record as if nobody had looked for faces.
  void forget_faces();
  /// The file, or the file and its member, for messages.
  std::string where() const;
  /// The frame, if it goes into the names of outputs. A record may have a `frame` of its user's.
  std::optional<int> page() const { return time || frames > 1 ? frame : std::nullopt; }
  bool is_later_page_than(const Record& other) const {
    return path == other.path && member == other.member && frame > other.frame;
  }
  /// The record's own outputs, and those of its faces.
  std::vector<Output> all_outputs() const;
  /// The names of all its faces, or of the one with this id.
  std::set<std::string> people(std::optional<int> id = {}) const;
  /// Null if there is none with this id.
  FaceRecord* find_face(int id);
};

/// Decimal places in a written record.
constexpr int embedding_decimals = 5;
constexpr int coordinate_decimals = 2;  ///< Pixels and degrees.
constexpr int ratio_decimals = 4;       ///< Scores, sharpness, scale and padded share.

/// Makes a face's numbers those that a record would carry, so that a chain and a pipe work on the same ones.
/// Call it on whatever a network gave, before anything is computed from that.
void round_as_written(face::Face& face);
void round_as_written(std::vector<float>& embedding);

}  // namespace facemill
