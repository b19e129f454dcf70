#include "pipeline/run/decoder_balance.h"

#include "pipeline/plan/tuning.h"

namespace facemill::pipeline {

void DecoderBalance::add_workers(std::size_t count) {
  const std::scoped_lock lock(mutex_);
  workers_ += count;
}

void DecoderBalance::add(const Load& batch) {
  const std::scoped_lock lock(mutex_);
  total_.pixels += batch.pixels;
  total_.decoded_pixels += batch.decoded_pixels;
  total_.seconds += batch.seconds;
  total_.decoding_seconds += batch.decoding_seconds;
}

bool DecoderBalance::host_can_help() const {
  const std::scoped_lock lock(mutex_);
  if (total_.decoded_pixels == 0) return false;
  const double seconds = total_.seconds / static_cast<double>(workers_);
  if (seconds < tuning::balance_seconds) return false;
  const auto pixels = static_cast<double>(total_.pixels);
  // This is what decoding would have taken without any help, so that the help does not end itself.
  const double decoding_seconds =
      total_.decoding_seconds * pixels / static_cast<double>(total_.decoded_pixels);
  return pixels / seconds <= static_cast<double>(cores_) * tuning::pixels_decoded_by_a_core &&
         decoding_seconds >= tuning::decoding_share_worth_help * total_.seconds;
}

}  // namespace facemill::pipeline
