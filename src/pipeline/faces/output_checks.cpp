#include "pipeline/faces/output_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/system/messages.h"
#include "pipeline/sinks/clip_binder.h"

namespace facemill::pipeline {
namespace {

void check_name(const OutputFiles& files, const Record& clip, Draft& draft) {
  files.look_ahead(draft, clip);
  files.check({draft});
}

void try_writing(video::WriterSettings settings, Index max_pixels) try {
  settings.path = "/dev/null";
  video::open_writer(settings)->write(*video::open_reader(settings.source, max_pixels, 1)->next());
} catch (const InputError& error) {
  if (error.code() != "unfit_sound") throw;
  throw InputError("unwritable", with_cure(error.what(), Cure::drop_sound));
}

}  // namespace

bool is_rewritten(const Settings& settings, const Record& clip) {
  return std::any_of(settings.chain.begin(), settings.chain.end(), [&](const Link& link) {
    return link.destination && !link.destination->per_face && link.destination->takes_video(clip);
  });
}

void check_outputs(const Settings& settings, const OutputFiles& files, const Record& clip,
                   const video::Info& info) {
  for (std::size_t link = 0; link < settings.chain.size(); ++link) {
    const std::optional<Destination>& destination = settings.chain[link].destination;
    if (!destination || !destination->takes_video(clip)) continue;
    const std::optional<int> track = destination->per_face ? std::optional(0) : std::nullopt;
    Draft draft{.link = link, .output = {.path = destination->place_video(clip, track, {})}};
    if (!track && settings.clips.every != Every{})
      throw InputError("unwritable", with_cure("a video needs all of its frames", Cure::take_all_frames));
    if (!track) check_name(files, clip, draft);
    try_writing(writer_settings(settings, clip, {link, track, draft.output.path}), settings.max_pixels);
    if (settings.sanitises() && info.has_sound && settings.clips.encoding.copies_sound)
      notice(with_cure("the sound is copied, so voices and names can still be heard", Cure::silence));
  }
}

void check_frame_count(const Settings& settings, const Record& clip, std::size_t looked_at, int frames) {
  if (looked_at == 0)
    throw InputError("bad_record", "none of its frames is both listed and due to be looked at");
  if (is_rewritten(settings, clip) && std::cmp_not_equal(looked_at, frames))
    throw InputError("incomplete",
                     with_cure(fmt::format("only {} of its {} frames have records", looked_at, frames),
                               Cure::take_all_frames));
  for (const Link& link : settings.chain) {
    if (looked_at > 1 && link.destination && link.destination->takes_one_picture() &&
        !link.destination->takes_video(clip))
      throw InputError("unwritable", with_cure(link.destination->path + " takes one picture, and not a clip",
                                               Cure::output_many));
  }
}

}  // namespace facemill::pipeline
