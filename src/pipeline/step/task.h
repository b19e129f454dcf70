// One input on its way through a run. Each stage fills in its part and frees what is no longer needed.
#pragma once

#include <string>
#include <vector>

#include "codec/image/decode.h"
#include "codec/tar/tar.h"
#include "codec/video/clip.h"
#include "core/error.h"
#include "core/pixels/jpeg.h"
#include "pipeline/records/frame_records.h"
#include "pipeline/step/item.h"

namespace facemill::pipeline {

/// A caption or the like, which came with a tar's picture.
struct SideFile {
  std::string suffix;
  Bytes contents;
};

/// A view that a step's -o asks for, in host memory.
struct Product {
  /// What its file is made from. All but the source's own are in the members below.
  enum class Form : std::uint8_t {
    source_file,
    pixels,
    patch,
    bare_jpeg,
    source_frame,
    frame,
    upright_frame
  };

  std::size_t link = 0;  ///< The step's place in the chain.
  View view;             ///< Without its pictures.
  Size size;
  Form form = Form::pixels;
  Image image;
  Samples samples;  ///< Of a frame. None if the source's will do.
  JpegPatch patch;
  Bytes bare_jpeg;  ///< It lacks the metadata.

  bool is_footage() const { return form >= Form::source_frame; }
};

/// A product or a side file, ready to be given its name.
struct Draft {
  /// What has that name already.
  enum class Obstacle : std::uint8_t { none, replaceable, kept, refused, input };

  /// Its part in a TIFF of several pages. A loose page waits in `bytes`.
  enum class Page : std::uint8_t { none, loose, binds_others, bound_earlier };

  std::size_t link = 0;
  std::optional<int> face;
  Output output;
  bool listed = true;     ///< Whether the record names it. Side files go unlisted.
  std::uint64_t key = 0;  ///< What no two drafts may share; 0 if there is no such thing.

  Obstacle obstacle = Obstacle::none;  ///< For a file of its own,
  std::string staged;                  ///< which waits at this path.
  std::size_t file_bytes = 0;
  Bytes bytes;  ///< For a tar or stdout.
  Image image;  ///< For a stack or a sheet,
  Shape shape;  ///< and a tensor's sides.
  Page page = Page::none;
  std::string person;  ///< Whose sheet it goes on.
};

/// What a task has if it is a frame of a clip.
struct ClipFrame {
  std::shared_ptr<const video::Frame> decoded;  ///< Null if the survey has done all that needs its pixels.
  video::Info info;
  bool is_rewritten = false;  ///< Some step writes the whole clip, and so needs a picture of every frame.
  std::vector<int> ending_tracks;  ///< Those that no later frame has.
};

/// A frame that is ready to go into a video.
struct Footage {
  std::size_t link = 0;
  std::optional<int> track;  ///< If the video is of one face.
  std::string path;
  std::shared_ptr<const video::Frame> frame;
};

struct Task {
  /// What is to be done next, or is being done.
  enum class Stage : std::uint8_t { read, admitted, work, working, encode, commit };

  std::size_t index = 0;
  Stage stage = Stage::read;
  std::size_t weight = 0;  ///< The bytes that the scheduler counts for it.

  std::string line;             ///< A record from stdin. Readers parse it, since there are many of them.
  std::size_t line_number = 0;  ///< Of that or of a path, from 1.
  TarSample sample;
  bool on_stdin = false;
  bool is_clip = false;  ///< It never enters the scheduler: a task for each frame takes its place.
  std::shared_ptr<FrameRecords> given_frames;  ///< Of a clip, if they came on stdin.
  std::optional<ClipFrame> frame;
  bool clip_goes_on = false;    ///< The next task is a later frame of the same clip.
  bool passes_through = false;  ///< There is no file to read, though the record has not failed.
  std::uint64_t identity = 0;   ///< A hash of what was asked for, which --resume compares.
  bool replayed = false;        ///< An earlier run finished it, and `text` is its record.

  std::size_t earlier_lines = 0;  ///< Of that run's records, how many lie before it or are its own.

  Item item;
  Bytes file;
  image::Info info;
  Image decoded;  ///< Has no owner if the device is to decode the file.
  bool decoded_on_device = false;
  std::vector<SideFile> side_files;

  std::vector<Product> products;
  std::vector<Draft> drafts;
  std::vector<Footage> footage;
  std::string text;  ///< The record's line, once nothing in it is left for the commit to decide.

  bool has_draft(Draft::Page page) const;
  /// Whether it stands for one of a file's several pages or frames. A record may have a `frame` of its
  /// user's.
  bool is_page() const { return frame || (item.record.frame && info.frames > 1); }
  /// The host memory that it holds, roughly.
  std::size_t bytes() const;
  /// Fails the record, with a message that names the input.
  void fail(const InputError& error);
  /// Adds the listed drafts to the record's outputs, and formats it.
  void write_record();
  /// Undoes that, if it was done.
  void unwrite_record();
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
