// What a step's picture becomes on its way to a sink: a worker makes a product of it, and an encoder a draft.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "codec/video/clip.h"
#include "core/pixels/jpeg.h"
#include "core/pixels/jpeg_coding.h"
#include "pipeline/step/item.h"

namespace facemill::pipeline {

/// A view that is to be written, in host memory.
struct Product {
  /// What its file is made from. All but the source's own are in the members below.
  enum class Form : std::uint8_t {
    source_file,
    pixels,
    patch,
    patched_scan,
    scan,
    source_frame,
    frame,
    upright_frame
  };

  std::size_t link = 0;  ///< The step's place in the chain.
  View view;             ///< It lacks its pictures.
  Size size;
  Form form = Form::pixels;
  Image image;
  Samples samples;  ///< A frame has none if the source's will do.
  JpegPatch patch;
  CodedScan scan;  ///< Of a JPEG that the back end has patched or encoded.

  bool is_frame() const { return form >= Form::source_frame; }
};

/// A product or a side file, encoded and waiting for its turn in its sink.
struct Draft {
  /// What has the draft's name already.
  enum class Obstacle : std::uint8_t { none, replaceable, kept, refused, input };

  std::size_t link = 0;
  std::optional<int> face;
  Output output;
  bool listed = true;  ///< Whether the record names it. Side files go unlisted.
  /// Is set if the draft is one frame or page of a file, and so goes to the muxer of this link.
  std::optional<std::size_t> part_of;
  std::uint64_t key = 0;  ///< No two drafts may have the same one, unless it is 0.

  // A file of its own waits at `staged`.
  Obstacle obstacle = Obstacle::none;
  std::string staged;
  std::size_t file_bytes = 0;

  // Any other draft waits in memory, in the member that its sink uses.
  Bytes bytes;
  Image image;
  Shape shape;
  std::string person;
  std::shared_ptr<const video::Frame> frame;
};

}  // namespace facemill::pipeline
