#include "codec/video/ffmpeg/encoders.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "codec/video/ffmpeg/card.h"
#include "codec/video/ffmpeg/frame.h"
#include "codec/video/ffmpeg/light_levels.h"
#include "codec/video/ffmpeg/muxer.h"
#include "core/cure.h"
#include "core/error.h"

namespace facemill::video {
namespace {

struct Recipe {
  std::string_view codec;  ///< As FFmpeg and our users name it.
  std::string_view encoder;
  const char* options;
  const char* quality;  ///< The option that a CRF goes to; null for a fixed quantiser.
  int usual_crf;

  bool is_nvenc() const { return encoder.ends_with("nvenc"); }
};

/// Of one codec, the first that works is taken. The presets favour speed, and the quality pays for it in
/// bytes.
constexpr auto recipes = std::to_array<Recipe>({
    {"h264", "h264_nvenc", "preset=p5;rc=vbr;a53cc=0", "cq", 20},
    {"h264", "libx264", "preset=veryfast;a53cc=0", "crf", 18},
    {"hevc", "hevc_nvenc", "preset=p5;rc=vbr;a53cc=0", "cq", 22},
    {"hevc", "libx265", "preset=veryfast", "crf", 20},
    {"vp9", "libvpx-vp9", "deadline=realtime;cpu-used=6;row-mt=1", "crf", 24},
    {"av1", "libaom-av1", "usage=realtime;cpu-used=8;row-mt=1", "crf", 24},
    {"mpeg4", "mpeg4", "", nullptr, 2},
    {"mjpeg", "mjpeg", "", nullptr, 2},
    {"prores", "prores_ks", "", nullptr, 2},
    {"ffv1", "ffv1", "", nullptr, 2},
    {"mpeg2video", "mpeg2video", "", nullptr, 2},
    {"wmv2", "wmv2", "", nullptr, 2},
    {"flv1", "flv", "", nullptr, 2},
    {"rawvideo", "rawvideo", "", nullptr, 2},
    {"wrapped_avframe", "wrapped_avframe", "", nullptr, 2},
});

/// In a live stream, which a player may join at any time.
constexpr double seconds_between_key_frames = 2;

/// More than an encoder reorders at once, so a trial meets every kind of frame.
constexpr int trial_frames = 12;

/// Sets up the encoders for one clip.
class EncoderSetup {
 public:
  EncoderSetup(const AVFrame& first, const Demuxer& source, const WriterSettings& settings)
      : first_(first),
        source_(source),
        settings_(settings),
        encoding_(settings.encoding),
        container_(container_named(settings.container)),
        levels_(LightLevels::of(source.video(), first)) {}

  CodecPtr choose() {
    const std::vector<std::string_view> codecs = wanted_codecs();
    for (const std::string_view codec : codecs) {
      if (std::ranges::count(container_.codecs, codec) == 0) continue;
      for (const Recipe& recipe : recipes) {
        if (recipe.codec != codec || !is_allowed(recipe)) continue;
        if (CodecPtr encoder = recipe.is_nvenc() ? open_nvenc(recipe) : open(recipe)) return encoder;
      }
    }
    if (encoding_.encoder == Encoder::nvenc)
      throw InputError("unwritable", with_cure("NVENC " + nvenc_fault_, Cure::use_host_encoder));
    throw InputError("unwritable", fmt::format("{}x{} pixels cannot be written as {} in {}", first_.width,
                                               first_.height, codecs.front(), container_.muxer));
  }

 private:
  std::vector<std::string_view> wanted_codecs() const {
    if (!encoding_.codec.empty()) return {encoding_.codec};
    std::vector<std::string_view> codecs = container_.codecs;
    const std::string_view own = avcodec_get_name(source_.video().codecpar->codec_id);
    std::ranges::stable_partition(codecs, [&](std::string_view codec) { return codec == own; });
    return codecs;
  }

  bool is_allowed(const Recipe& recipe) const {
    if (encoding_.encoder == Encoder::nvenc) return recipe.is_nvenc();
    return !recipe.is_nvenc() || (encoding_.encoder == Encoder::automatic && encoding_.card != nullptr);
  }

  /// Why NVENC would give another result than the host. Empty if it would not.
  std::string_view objection_to_nvenc() const {
    // Each would hold one of the card's few sessions for as long as its track lasts.
    if (settings_.is_excerpt) return "does not write the clips of faces";
    if (encoding_.crf == 0) return "takes a quality of 0 to mean any";
    const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(format_of(first_));
    if (layout.log2_chroma_w != layout.log2_chroma_h) return "would turn 4:2:2 into 4:4:4";
    if (!levels_.empty() && !keeps_rotation(container_.muxer) && !container_.is("matroska"))
      return "would lose the HDR levels in this container";
    return {};
  }

  CodecPtr open_nvenc(const Recipe& recipe) {
    nvenc_fault_ = objection_to_nvenc();
    if (!nvenc_fault_.empty()) return nullptr;
    nvenc_fault_ = "is missing, or does not take such frames";
    CodecPtr tried = open(recipe);
    if (!tried || depth_of(tried->pix_fmt) < depth_of(format_of(first_))) return nullptr;
    nvenc_fault_ = "has failed on a few frames";
    if (!passes_trial(*tried)) return nullptr;
    tried.reset();  // A card may have only one session to spare.
    return open(recipe);
  }

  /// Whether every one of a few frames reaches the container. It leaves the encoder drained.
  bool passes_trial(AVCodecContext& encoder) const try {
    Muxer muxer(container_);
    const AVStream& stream = muxer.add_stream(encoder);
    muxer.start();
    int packets = 0;
    const auto put = [&](AVPacket& packet) {
      ++packets;
      muxer.put(packet, encoder.time_base, stream);
    };
    const FramePtr frame = prepared_for(encoder, first_);
    const std::int64_t ticks =
        std::max<std::int64_t>(av_rescale_q(1, av_inv_q(encoder.framerate), encoder.time_base), 1);
    for (int i = 0; i < trial_frames; ++i) {
      frame->pts = i * ticks;
      muxer.check(encode(encoder, frame.get(), put));
    }
    muxer.check(encode(encoder, nullptr, put));
    muxer.finish();
    return packets >= trial_frames;
  } catch (const InputError&) {
    return false;
  }

  CodecPtr open(const Recipe& recipe) const {
    const AVCodec* codec = avcodec_find_encoder_by_name(recipe.encoder.data());
    if (codec == nullptr) return nullptr;
    CodecPtr encoder(allocated(avcodec_alloc_context3(codec)));
    set_shape(*encoder);
    set_colours(*encoder);
    set_timing(*encoder);
    set_options(*encoder, recipe);
    if (recipe.is_nvenc()) {
      // Up to 7.0, FFmpeg takes a tick for a frame when it reorders NVENC's, and muxers refuse the result.
      encoder->max_b_frames = 0;
      if (encoding_.card != nullptr && !attach_card(*encoder, {encoding_.card})) return nullptr;
    }
    return avcodec_open2(encoder.get(), codec, nullptr) == 0 ? std::move(encoder) : nullptr;
  }

  void set_shape(AVCodecContext& encoder) const {
    const AVCodecParameters& source = *source_.video().codecpar;
    encoder.width = first_.width;
    encoder.height = first_.height;
    AVPixelFormat wanted = format_of(first_);
    const bool needs_even = (encoder.codec_id == AV_CODEC_ID_H264 || encoder.codec_id == AV_CODEC_ID_HEVC) &&
                            av_pix_fmt_desc_get(wanted)->log2_chroma_w != 0;
    if (needs_even && (first_.width % 2 != 0 || first_.height % 2 != 0)) {
      // Fewer players show 4:4:4, so it is only for keeping a clip's own size.
      if (first_.width == source.width && first_.height == source.height) {
        wanted = depth_of(wanted) > 8 ? AV_PIX_FMT_YUV444P10 : AV_PIX_FMT_YUV444P;
      } else {
        encoder.width += first_.width % 2;
        encoder.height += first_.height % 2;
      }
    }
    // The JPEG encoder lists formats of the limited range too, and then refuses them.
    constexpr std::array jpeg_formats{AV_PIX_FMT_YUVJ420P, AV_PIX_FMT_YUVJ422P, AV_PIX_FMT_YUVJ444P,
                                      AV_PIX_FMT_NONE};
    const bool is_jpeg = encoder.codec_id == AV_CODEC_ID_MJPEG;
    const AVPixelFormat* const formats = is_jpeg ? jpeg_formats.data() : formats_of(*encoder.codec);
    encoder.pix_fmt =
        formats != nullptr ? avcodec_find_best_pix_fmt_of_list(formats, wanted, 0, nullptr) : wanted;
    encoder.sample_aspect_ratio = av_guess_sample_aspect_ratio(&source_.format(), &source_.video(), nullptr);
    if (is_interlaced(first_) && first_.height == source.height) {
      encoder.flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
      encoder.field_order = is_top_field_first(first_) ? AV_FIELD_TT : AV_FIELD_BB;
    }
    if (!is_interlaced(first_)) encoder.field_order = AV_FIELD_PROGRESSIVE;
  }

  void set_colours(AVCodecContext& encoder) const {
    const FramePtr sample = prepared_for(encoder, first_);
    encoder.colorspace = sample->colorspace;
    encoder.color_range = sample->color_range;
    encoder.color_primaries = sample->color_primaries;
    encoder.color_trc = sample->color_trc;
    encoder.chroma_sample_location = sample->chroma_location;
  }

  void set_timing(AVCodecContext& encoder) const {
    encoder.framerate = av_guess_frame_rate(&source_.format(), &source_.video(), nullptr);
    if (encoder.framerate.num <= 0) encoder.framerate = {25, 1};
    if (settings_.excerpt_rate > 0) encoder.framerate = av_d2q(settings_.excerpt_rate, 60'000);
    const bool keeps_ticks = container_.is("avi") && source_.is("avi");
    const bool ticks_by_frame = settings_.is_excerpt || (container_.ticks_by_frame && !keeps_ticks) ||
                                encoder.codec_id == AV_CODEC_ID_MPEG2VIDEO;
    encoder.time_base = ticks_by_frame ? av_inv_q(encoder.framerate) : source_.video().time_base;
    if (encoder.codec_id == AV_CODEC_ID_MPEG4 && encoder.time_base.den > 65'535)
      encoder.time_base = {1, 60'000};
    // These two have no way to reorder frames.
    if (container_.is("avi") || container_.is("asf")) encoder.max_b_frames = 0;
  }

  void set_options(AVCodecContext& encoder, const Recipe& recipe) const {
    encoder.thread_count = std::min(encoding_.threads, 16);
    if ((av_guess_format(container_.muxer, nullptr, nullptr)->flags & AVFMT_GLOBALHEADER) != 0)
      encoder.flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    av_set_options_string(encoder.priv_data, recipe.options, "=", ";");
    const auto set = [&](const char* key, const std::string& value) {
      av_opt_set(encoder.priv_data, key, value.c_str(), 0);
    };
    if (source_.is_piped() && settings_.stream) {
      // These stop an encoder from holding frames back. Each knows only its own.
      if (recipe.encoder.starts_with("libx26")) set("tune", "zerolatency");
      set("lag-in-frames", "0");
      if (recipe.is_nvenc()) set("delay", "0");
      encoder.gop_size = static_cast<int>(std::ceil(seconds_between_key_frames * av_q2d(encoder.framerate)));
      if (recipe.encoder == "libx264") encoder.thread_type = FF_THREAD_SLICE;
    }
    // Without its first parameter, x264's AVX-512 code gives other bytes from run to run.
    if (recipe.encoder == "libx264")
      set("x264-params", "cpu-independent=1" + levels_.as_parameters("mastering-display", "cll"));
    if (recipe.encoder == "libx265")
      set("x265-params", "log-level=none" + levels_.as_parameters("master-display", "max-cll"));

    if (encoding_.crf &&
        (recipe.codec == "ffv1" || recipe.codec == "rawvideo" || recipe.codec == "wrapped_avframe"))
      notice(with_cure("the codec is lossless, so a quality has nothing to act on", Cure::use_lossy_codec));
    const int crf = encoding_.crf.value_or(recipe.usual_crf);
    if (recipe.quality != nullptr) {
      encoder.bit_rate = 0;
      av_opt_set_int(encoder.priv_data, recipe.quality, crf, 0);
    } else {
      encoder.flags |= AV_CODEC_FLAG_QSCALE;
      encoder.global_quality = FF_QP2LAMBDA * std::clamp(crf, 1, 31);
    }
  }

  const AVFrame& first_;
  const Demuxer& source_;
  const WriterSettings& settings_;
  const Encoding& encoding_;
  const Container& container_;
  LightLevels levels_;
  std::string nvenc_fault_ = "writes only H.264 and HEVC";  ///< It ends a sentence about NVENC.
};

}  // namespace

CodecPtr open_encoder(const AVFrame& first, const Demuxer& source, const WriterSettings& settings) {
  return EncoderSetup(first, source, settings).choose();
}

FramePtr prepared_for(const AVCodecContext& encoder, const AVFrame& frame) {
  // JPEG knows only one matrix.
  const AVColorSpace matrix =
      encoder.codec_id == AV_CODEC_ID_MJPEG ? AVCOL_SPC_BT470BG : AVCOL_SPC_UNSPECIFIED;
  FramePtr made = converted(frame, {encoder.width, encoder.height}, encoder.pix_fmt, matrix);
  // Captions, and whatever else a camera put beside the picture.
  while (made->nb_side_data > 0) av_frame_remove_side_data(made.get(), made->side_data[0]->type);
  av_dict_free(&made->metadata);
  made->pict_type = AV_PICTURE_TYPE_NONE;
  made->quality = encoder.global_quality;
  return made;
}

}  // namespace facemill::video
