// The numbers that decide how fast a run is. None of them changes a result.
#pragma once

#include <chrono>
#include <cstddef>

#include "core/data_type.h"

namespace facemill::pipeline::tuning {

/// `--device auto` looks for a GPU if each core would have more work than this, which is about what opening
/// one takes. It does so unweighed for a list of so many inputs a thread.
constexpr double seconds_worth_a_gpu = 1.2;
constexpr std::size_t inputs_worth_a_gpu = 40;
/// What work takes of one core with AVX2. A thorough search's looks include those of its second detector.
constexpr double seconds_to_decode_a_pixel = 5e-9;
constexpr double seconds_to_search_a_pixel = 26e-9;
constexpr double seconds_to_write_a_pixel = 10e-9;
constexpr double seconds_for_a_photos_faces = 0.03;
constexpr double looks_of_a_thorough_search = 4;
/// A list that is still open this long after its first line counts as a long one.
constexpr std::chrono::milliseconds list_patience{250};

/// Workers overlap each other's decoding, computing and waiting.
constexpr std::size_t workers_per_gpu = 8;
/// A GPU has fewer workers rather than give each less than this, of its free memory or of --max-gpu-memory.
constexpr std::size_t least_worker_memory = std::size_t{256} << 20U;
constexpr std::size_t batch_photos = 96;
constexpr std::size_t first_batch_photos = 24;
/// Frames that are searched or examined are large, and gain nothing from a larger batch.
constexpr std::size_t batch_frames = 16;
constexpr Index batch_pixels = 128'000'000;
/// A thorough search fills a card with fewer, and keeps more copies of them.
constexpr Index thorough_batch_pixels = 40'000'000;
/// A guess at what a batch takes, for sizing it to a worker's share of the memory.
constexpr std::size_t gpu_bytes_per_pixel = 16;
/// How long a worker waits for a batch to fill while more photos are being read.
constexpr std::chrono::microseconds batch_patience{3000};

/// The host helps a card with JPEGs if its cores could have decoded them all, at this many pixels a second
/// each, and if decoding takes this share of the card's time. It measures for so many seconds first.
constexpr double pixels_decoded_by_a_core = 150e6;
constexpr double decoding_share_worth_help = 0.1;
constexpr double balance_seconds = 1;

/// The most inputs between the source and the commit. Beyond it, a slow photo holds the others up.
constexpr std::size_t window = 2048;
/// The most that a reader or an encoder takes at once, which saves locking and waking.
constexpr std::size_t handful = 8;

/// How --max-memory is divided: lines not yet parsed, files and pixels coming in, results going out.
constexpr double lines_share = 0.125;
constexpr double input_share = 0.625;
constexpr double output_share = 0.25;
/// On the CPU, working on a picture takes about so many times its own size.
constexpr std::size_t cpu_working_copies = 3;

/// How far a piped list is read ahead, so that `--existing replace` knows the inputs that are yet to come.
constexpr std::size_t preview_bytes = std::size_t{256} << 20U;
constexpr std::chrono::milliseconds preview_patience{100};

/// A FIFO that records name counts as gone if nothing comes through it for so long.
constexpr std::chrono::milliseconds writer_patience{2000};
/// More lines, or files from a pipe, would wait to no purpose.
constexpr std::size_t most_unread_bytes = std::size_t{32} << 20U;

/// How often a resumable run has its files put on the disk, in the background.
constexpr std::chrono::seconds sync_interval{10};
/// How long a run that is told to stop waits for the photos in hand, whose results it would throw away.
constexpr std::chrono::seconds stop_patience{2};
/// The share of --max-memory, on top, for remembering where the members of tars lie.
constexpr double tar_index_share = 0.125;

/// The records that are formatted and written at once, and the most threads that format them.
constexpr std::size_t records_at_once = 256;
constexpr int formatting_threads = 8;

constexpr int clips_at_once = 6;
/// An H100 has seven decoders, and each needs two clips to stay busy.
constexpr int clips_at_once_on_a_card = 16;
/// About what the decoder and the tracker of a 1080p clip hold, beside the frames that are under way.
constexpr std::size_t clip_bytes = 200'000'000;
/// Clips up to 1080p are never refused for their memory, which counts as a thread's current file.
constexpr Index pixels_of_a_small_clip = Index{1920} * 1088;
/// What a large clip takes in all, as measured at 4K with H.264: so many 4:2:0 frames, more for each thread
/// that decodes or works on them, and the encoder's bytes for each pixel.
constexpr std::size_t frames_of_a_clip = 24;
constexpr std::size_t frames_of_a_clip_thread = 9;
constexpr std::size_t clip_encoder_bytes_per_pixel = 110;
/// The frames of a clip that may be with the workers for one kind of work. On the CPU it goes by the threads.
constexpr std::size_t frames_for_a_gpu = 64;
constexpr std::size_t frames_for_a_thread = 4;
/// The share of --max-memory that the decoded frames of all clips may take.
constexpr double frames_share = 0.5;
constexpr int clip_decoder_threads = 16;
/// Each adds a frame to the delay of a pipe.
constexpr int pipe_decoder_threads = 4;
/// So many keep up with one of the card's decoders in checking a clip. More only cost time in all.
constexpr int checking_threads = 6;
/// These threads only queue work, so that the decoder need not wait while a frame is copied out.
constexpr int card_decoder_threads = 3;
constexpr std::size_t frames_ahead = 4;
/// The share of --max-memory for the encoders of faces' clips, and about what x264 holds for each pixel.
constexpr double encoder_share = 0.5;
constexpr std::size_t encoder_bytes_per_pixel = 150;

/// How often waiting threads look for a signal, and the progress bar moves.
constexpr std::chrono::milliseconds tick{100};

inline std::size_t share_of(std::size_t bytes, double share) {
  return static_cast<std::size_t>(static_cast<double>(bytes) * share);
}

}  // namespace facemill::pipeline::tuning
