#include "cli/cures.h"

namespace facemill::cli {

std::string_view wording_of(Cure cure) {
  switch (cure) {
    case Cure::allow_more_pixels:
      return "raise --max-pixels";
    case Cure::allow_more_gpu_memory:
      return "raise --max-gpu-memory";
    case Cure::shrink_to_fit:
      return "ask for a smaller size, or raise --max-bytes";
    case Cure::use_lossy_format:
      return "try --format jpg, or raise --max-bytes";
    case Cure::allow_more_memory:
      return "raise --max-memory, or give fewer --threads";
    case Cure::use_cpu:
      return "--device cpu works without one";
    case Cure::name_one_gpu:
      return "name it, as in --device cuda:0";
    case Cure::end_paths_with_nul:
      return "if they end paths, give -0";
    case Cure::give_records:
      return "--input outputs takes records, not paths";
    case Cure::widen_root:
      return "they are named as if there were no --root";
    case Cure::take_all_pages:
      return "--pages all takes the others too";
    case Cure::take_videos:
      return "--media all takes them too";
    case Cure::silence:
      return "--audio drop removes it";
    case Cure::take_all_frames:
      return "leave out --every and keep every record, or put {frame} in -o for pictures";
    case Cure::convert_sound:
      return "leave out --audio copy";
    case Cure::use_lossy_codec:
      return "leave out --crf, or give another --codec";
    case Cure::use_host_encoder:
      return "give --encoder host";
    case Cure::salvage:
      return "--salvage takes the frames that are whole";
    case Cure::split_streams:
      return "give each a file of its own, as with ffmpeg -i CLIP -map 0:V:0 -map '0:a?' -c copy first.mov";
    case Cure::stream_without_seeking:
      return "give its path, or have ffmpeg write it with -movflags frag_keyframe+delay_moov, or as -f "
             "mpegts";
    case Cure::name_stream_format:
      return "give --format ts, mkv, nut, y4m or mp4 for a video, or jpg or png for pictures in a row";
    case Cure::chain_the_steps:
      return "chain the steps with +";
    case Cure::sort_tar:
      return "make the tar with --sort=name, or give it as a plain file";
    case Cure::take_shards:
      return "--media shards takes them";
    case Cure::give_a_file:
      return "give it as a file";
    case Cure::name_root:
      return "--root says where the photos are, or which the clip is";
    case Cure::name_classes:
      return "--class says which are faces";
    case Cure::lower_min_size:
      return "lower --min-size";
    case Cure::lower_min_presence:
      return "lower --min-presence";
    case Cure::lower_min_sharpness:
      return "lower --min-sharpness";
    case Cure::lower_min_eyes_open:
      return "lower --min-eyes-open";
    case Cure::lower_min_quality:
      return "lower --min-quality";
    case Cure::keep_transparency:
      return "--format png or webp keeps it, and --background chooses another colour";
    case Cure::raise_max_yaw:
      return "raise --max-yaw";
    case Cure::raise_max_pitch:
      return "raise --max-pitch";
    case Cure::raise_max_upscale:
      return "raise --max-upscale";
    case Cure::raise_max_padded:
      return "raise --max-padded";
    case Cure::allow_cut_heads:
      return "--max-padded 1 allows it";
    case Cure::raise_min_score:
      return "raise --min-score";
    case Cure::look_for_small_faces:
      return "--min-face 20 looks for those, and takes longer";
    case Cure::search_thoroughly:
      return "detect with --search thorough, approve it in review, or give --trust-faces";
    case Cure::mend_references:
      return "--people takes a folder of photos with one face each";
    case Cure::name_one_crop:
      return "remove one, or give --from a template that ends in the extension";
    case Cure::use_originals:
      return "--originals takes the photos as they were, faces and all";
    case Cure::accept_stand_in:
      return "run `facemill models fetch yunet`, or give --detector blazeface to go on with that";
    case Cure::other_output:
      return "give another -o";
    case Cure::output_many:
      return "give -o a folder or a template";
    case Cure::keep_one_face:
      return "give --faces largest, or -o a folder";
    case Cure::skip_or_replace:
      return "give --existing skip or --existing replace, or another -o";
    case Cure::replace:
      return "give --existing replace, or another -o";
    case Cure::resume_or_replace:
      return "give --resume to go on with it, or --existing replace";
    case Cure::start_afresh:
      return "to start afresh, give --existing replace instead of --resume";
    case Cure::other_records:
      return "give another --records file";
    case Cure::regular_records:
      return "--resume needs --records to be a regular file";
    case Cure::name_by_frame:
      return "to write each page apart, put {frame} in -o";
    case Cure::name_by_face:
      return "put {face} in -o, or give each step its own";
    case Cure::tell_files_apart:
      return "tell them apart with --root, or with {dir}/{file}.{ext} in -o";
    case Cure::tell_members_apart:
      return "give each a \"name\" in a record";
    case Cure::same_size:
      return "give --size, or -o a folder";
    case Cure::match_format:
      return "change it, or --format";
    case Cure::lower_rate:
      return "give a lower --learning-rate";
    case Cure::more_steps:
      return "raise --steps";
    case Cure::other_size:
      return "give another --size";
    case Cure::drop_mask_options:
      return "leave out --class-weights, --ignore-label and --framing picture";
    case Cure::fix_class_weights:
      return "correct --class-weights";
    case Cure::ignore_255:
      return "if 255 means unlabelled, give --ignore-label 255";
    case Cure::name_mirror_pairs:
      return "--mirror takes the pairs";
  }
  return {};
}

}  // namespace facemill::cli
