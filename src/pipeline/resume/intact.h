// Telling what a power cut or a lost node has left of an output.
#pragma once

#include <string>

#include "core/bytes.h"

namespace facemill::pipeline {

/// Whether this stretch of a file has a block of zeros, as one does that never reached the disk.
bool has_hole(const std::string& path, std::uint64_t offset, std::uint64_t bytes);

/// Whether it is a picture, a video or a tensor from its start to its end, whoever wrote it.
bool is_whole_output(const std::string& path);

/// Whether the file holds nothing but the start of `contents`, so that writing them over it loses nothing.
bool is_remnant_of(const std::string& path, ByteView contents);

}  // namespace facemill::pipeline
