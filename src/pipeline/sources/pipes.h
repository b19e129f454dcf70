// Inputs that come through a pipe: pictures, a tar or a clip.
#pragma once

#include <stop_token>

#include "codec/video/clip.h"
#include "core/system/lookahead.h"
#include "pipeline/step/task.h"

namespace facemill::pipeline {

/// Whether the path is "-", a FIFO, or a descriptor from a shell's <(...), which may be gone by now.
bool is_pipe(const std::string& path);

/// The error for a record whose picture came through a pipe.
InputError source_is_gone();

/// A FIFO's bytes. Unless it `awaits_writer`, one that nobody is writing to is empty. Throws InputError.
ByteSource open_pipe(const std::string& path, bool awaits_writer, std::stop_token stop);

enum class Contents : std::uint8_t { pictures, tar, clip, unknown };

/// So many bytes tell what a stream holds, but pictures are known from fewer.
constexpr std::size_t telling_bytes = 512;
Contents contents_of(ByteView start);
/// A tar without members has no header to be known by: it is a few blocks of zeros.
bool is_empty_tar(Lookahead& stream);

/// Visits a task for each picture. A lone one gets the name of `record`, and several get numbers after it.
void read_pictures(Lookahead& stream, const Record& record,
                   const std::function<void(std::unique_ptr<Task>)>& visit);

/// Throws InputError for a clip that cannot be read without seeking.
video::Source piped_clip(const std::string& path, std::shared_ptr<Lookahead> stream);

}  // namespace facemill::pipeline
