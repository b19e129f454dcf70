// What a user can do about a failure. The layers that find one know no flags, so the program words it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace facemill {

enum class Cure : std::uint8_t {
  // Limits.
  allow_more_pixels,
  allow_more_gpu_memory,
  shrink_to_fit,
  use_lossy_format,
  allow_more_memory,
  // Devices.
  use_cpu,
  name_one_gpu,
  // Inputs.
  end_paths_with_nul,
  give_records,
  widen_root,
  take_all_pages,
  take_videos,
  salvage,
  split_streams,
  stream_without_seeking,
  name_stream_format,
  chain_the_steps,
  sort_tar,
  take_shards,
  give_a_file,
  name_root,
  name_classes,
  use_originals,
  accept_stand_in,
  // Outputs.
  other_output,
  output_many,
  keep_one_face,
  skip_or_replace,
  replace,
  resume_or_replace,
  start_afresh,
  other_records,
  regular_records,
  name_by_face,
  name_by_frame,
  tell_files_apart,
  tell_members_apart,
  same_size,
  match_format,

  take_all_frames,
  convert_sound,
  use_host_encoder,
  use_lossy_codec,
  silence,
  // Training.
  lower_rate,
  more_steps,
  other_size,
  drop_mask_options,
  fix_class_weights,
  ignore_255,
  name_mirror_pairs,
  // Faces.
  lower_min_size,
  lower_min_presence,
  lower_min_sharpness,
  lower_min_eyes_open,
  lower_min_quality,
  keep_transparency,
  raise_max_yaw,
  raise_max_pitch,
  raise_max_upscale,
  raise_max_padded,
  allow_cut_heads,
  raise_min_score,
  look_for_small_faces,
  search_thoroughly,
  mend_references,
  name_one_crop,
};

/// Set once, before any thread starts.
void set_cure_wording(std::string_view (*wording)(Cure));

/// "CAUSE; CURE", or the cause alone in a program that has set no wording.
std::string with_cure(std::string_view cause, Cure cure);

}  // namespace facemill
