// One picture on its way through a run: a photo, a page, or a frame of a clip.
#pragma once

#include <string>
#include <vector>

#include "codec/image/decode.h"
#include "codec/tar/tar.h"
#include "core/error.h"
#include "pipeline/records/frame_records.h"
#include "pipeline/step/clip_frame.h"
#include "pipeline/step/draft.h"

namespace facemill::pipeline {

struct Lane;
class Sequence;

/// What a worker does with a task. Only a clip's frames come for the first two.
enum class Work : std::uint8_t { search, examine, steps };

/// The scheduler's notes on a task.
struct Ticket {
  /// What is to be done next, or is being done.
  enum class Stage : std::uint8_t { read, admitted, work, working, encode, done };

  Lane* lane = nullptr;
  Work work = Work::steps;
  Stage stage = Stage::read;
  std::size_t index = 0;
  std::size_t weight = 0;  ///< The bytes that are counted for the task.
};

/// Where a task's record and picture are to be read from, beyond the record's own path.
struct Origin {
  std::string line;             ///< A record from stdin. Readers parse it, since there are many of them.
  std::size_t line_number = 0;  ///< Of that record or of a listed path, from 1.
  TarSample sample;
  std::optional<Blob> piped;    ///< A picture that came through a pipe.
  bool is_in_series = false;    ///< It is one of several in a pipe.
  bool is_unopened = false;     ///< It stands for a pipe or a compressed tar, which a preview leaves alone.
  bool passes_through = false;  ///< There is no file to read, though the record has not failed.
  bool is_clip = false;  ///< The task stands for a whole clip, and holds its frames' place in the order.
  video::Source clip;    ///< Where that clip is. A file is filled in when the clip starts.
  std::shared_ptr<FrameRecords> given_frames;  ///< The records of that clip, if they came on stdin.
};

/// Where a task stands in the run that is being resumed.
struct Resumption {
  std::uint64_t identity = 0;     ///< A hash of what was asked for.
  std::size_t earlier_lines = 0;  ///< How many of that run's records lie before the task or are its own.
  bool replayed = false;          ///< That run finished the task, and `Task::text` is its record.
  bool clip_goes_on = false;      ///< The next record is of a later frame of the same clip.
};

/// A caption or the like, which came with a tar's picture.
struct SideFile {
  std::string suffix;
  Bytes contents;
};

/// The file that a task's picture comes from. Of a frame there is only `info`.
struct SourceFile {
  Bytes bytes;
  image::Info info;
  /// Above 1, a search is given the picture at this fraction of its size, and the full size is decoded only
  /// if something needs it.
  int reduction = 1;
  bool needs_full_size = true;
  Image decoded;  ///< These two have no owners if the device is to decode the file.
  Image reduced;
  bool decoded_on_device = false;
  std::vector<SideFile> side_files;

  bool is_decoded() const { return (!needs_full_size || decoded.owner) && (reduction == 1 || reduced.owner); }
};

/// Each stage fills in its part, and frees what is no longer needed.
struct Task {
  Ticket ticket;
  Origin origin;
  Resumption resumption;
  SourceFile file;
  std::optional<ClipFrame> frame;
  Item item;
  std::vector<Product> products;
  std::vector<Draft> drafts;
  std::shared_ptr<Sequence> sequence;  ///< A clip's finished frames, which the commit takes in its place.
  std::string text;                    ///< The record's line.

  /// Whether it stands for one of a file's several pages or frames. A record may have a `frame` of its
  /// user's.
  bool is_page() const { return frame || (item.record.frame && file.info.frames > 1); }
  /// The host memory that it holds, roughly. A clip sets memory aside for its decoded frames, so those are
  /// not counted.
  std::size_t bytes() const;
  /// Fails the record, with a message that names the input.
  void fail(const InputError& error);
};

/// Runs one stage of a task. What is wrong with the input, or too large for the memory, fails its record
/// alone. Returns whether the record still stands.
template <class Work>
bool attempt_on(Task& task, const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    task.fail(error);
  } catch (const std::bad_alloc&) {
    task.fail({"out_of_memory", "there is not enough memory for it"});
  }
  return !task.item.record.failed();
}

/// The tasks that one thread has in hand.
using Tasks = std::span<Task* const>;

}  // namespace facemill::pipeline
