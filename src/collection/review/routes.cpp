#include "collection/review/routes.h"

#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "codec/image/decode.h"
#include "collection/review/playback.h"
#include "collection/review/preview.h"
#include "core/system/messages.h"
#include "core/system/signals.h"
#include "core/text.h"
#include "pipeline/sources/clip_inputs.h"

namespace facemill::review {
namespace {

using httplib::Request;
using httplib::Response;

constexpr int max_picture_side = 8192;
constexpr std::size_t max_records_at_once = 1000;
/// An answer has no more of a clip, so a player that has paused holds no thread. It asks for the rest.
constexpr std::uint64_t longest_range = std::uint64_t{8} << 20U;
/// In seconds of playing: how far a proxy may run ahead, so that the browser never stops reading it.
constexpr double proxy_lead = 3;

std::size_t number_in(const Request& request, const char* key) {
  const std::optional<std::size_t> number =
      parse_number<std::size_t>(request.get_param_value(key), 0, INT32_MAX);
  if (!number) throw InputError("bad_record", fmt::format("'{}' is not a number", key));
  return *number;
}

const char* type_of(std::string_view name) {
  return name.ends_with(".js")    ? "text/javascript; charset=utf-8"
         : name.ends_with(".css") ? "text/css; charset=utf-8"
                                  : "text/html; charset=utf-8";
}

struct Range {
  std::uint64_t first = 0;
  std::uint64_t length = 0;
};

/// Of "bytes=A-B", "bytes=A-" or "bytes=-N". It is empty if the file has no such bytes, or for any other
/// text.
Range range_in(std::string_view header, std::uint64_t size) {
  constexpr std::string_view unit = "bytes=";
  const std::vector<std::string_view> ends = split(header.substr(std::min(unit.size(), header.size())), '-');
  if (!header.starts_with(unit) || ends.size() != 2) return {};
  const auto first = parse_number<std::uint64_t>(ends[0], 0, INT64_MAX);
  const auto last = parse_number<std::uint64_t>(ends[1], 0, INT64_MAX);
  if (ends[0].empty() && last) return {size - std::min(*last, size), std::min(*last, size)};
  if (!first || (!last && !ends[1].empty())) return {};
  const std::uint64_t end = std::min(last.value_or(size) + 1, size);
  return {*first, end - std::min(*first, end)};
}

}  // namespace

void fail(Response& response, int status, std::string_view message) {
  response.status = status;
  response.set_content(as_utf8(message), "text/plain; charset=utf-8");
}

void Routes::answer(const std::string& name, const Request& request, Response& response) try {
  if (request.method == "GET") {
    if (const auto file = settings_.page.find(name.empty() ? "index.html" : name);
        file != settings_.page.end())
      return response.set_content(file->second.data(), file->second.size(), type_of(file->first));
    if (name == "picture") return response.set_content(std::string(text_of(picture(request))), "image/jpeg");
    if (name == "clip") return send_clip(request, response);
    if (name == "proxy") return send_proxy(request, response);
  }
  const Json data = request.method == "GET" ? look_up(name, request)
                    : name == "edit"        ? edit(request)
                                            : Json();
  data.is_null() ? fail(response, 404, "there is no such page")
                 : response.set_content(data.dump(), "application/json");
} catch (const ChangedElsewhere& error) {
  fail(response, 409, error.what());
} catch (const FatalError& error) {
  fail(response, 500, error.what());
} catch (const std::exception& error) {
  fail(response, 400, error.what());
}

Json Routes::look_up(const std::string& name, const Request& request) {
  if (name == "player") return player(request);
  const std::scoped_lock lock(mutex_);
  if (name == "state") return session_.state();
  if (name == "list")
    return session_.list(request.get_param_value("filter"), request.get_param_value("order") != "file",
                         request.get_param_value("text"));
  if (name == "item") return session_.item(number_in(request, "index"));
  if (name == "record") return with_size(session_.describe(number_in(request, "index")));
  if (name == "records")
    return session_.describe(number_in(request, "first"),
                             std::min(number_in(request, "count"), max_records_at_once));
  if (name == "timeline") return session_.timeline(number_in(request, "item"));
  if (name == "people") return session_.people();
  return name == "faces" ? session_.faces_of(request.get_param_value("person")) : Json();
}

/// A record that somebody wrote may not have it.
Json Routes::with_size(Json described) try {
  if (described["width"] != 0 && described["height"] != 0) return described;
  const Size size = pictures_.load(session_.record(described["index"])).image.pixels.size;
  described.update({{"width", size.width}, {"height", size.height}});
  return described;
} catch (const InputError&) {
  return described;  // The page will ask for its picture, and hear the cause.
}

Json Routes::edit(const Request& request) {
  const std::scoped_lock lock(mutex_);
  return session_.apply(Json::parse(request.body));
}

Record Routes::record_in(const Request& request) {
  const std::scoped_lock lock(mutex_);
  return session_.record(number_in(request, "record"));
}

Routes::Clip Routes::open_clip(const Record& record) {
  if (!pipeline::is_clip(record)) throw InputError("not_a_video", "the record is not of a clip");
  const Blob bytes = pictures_.contents_of(record);
  const video::Source source = pipeline::clip_source(record.path, bytes);
  return {bytes, source, video::open_reader(source, image::default_max_pixels, 1)->info()};
}

Json Routes::player(const Request& request) {
  const video::Info info = open_clip(record_in(request)).info;
  return {{"isPlayable", playable_type(info).has_value()}, {"startTime", info.start_time}};
}

Bytes Routes::picture(const Request& request) {
  Record record = record_in(request);
  Preview preview{std::clamp(static_cast<int>(number_in(request, "side")), 1, max_picture_side)};
  if (request.has_param("face")) {
    const std::scoped_lock lock(mutex_);
    preview.face = session_.box(number_in(request, "record"), number_in(request, "face"));
  }
  if (request.has_param("redacted")) preview.step = &settings_.redact;
  if (!record.faces) record.faces.emplace();
  return make_preview((preview.face ? portraits_ : pictures_).load(record), record, preview);
}

void Routes::send_clip(const Request& request, Response& response) {
  const Clip clip = open_clip(record_in(request));
  const std::optional<std::string_view> type = playable_type(clip.info);
  if (!type) return fail(response, 415, "this clip is played through its proxy");
  const std::uint64_t size = clip.bytes.size();
  Range range{0, size};
  response.set_header("Accept-Ranges", "bytes");
  if (request.has_header("Range")) {
    range = range_in(request.get_header_value("Range"), size);
    range.length = std::min(range.length, longest_range);
    response.set_header(
        "Content-Range",
        range.length == 0 ? fmt::format("bytes */{}", size)
                          : fmt::format("bytes {}-{}/{}", range.first, range.first + range.length - 1, size));
    if (range.length == 0) return fail(response, 416, "the clip has no such bytes");
    response.status = 206;
  }
  const auto send = [bytes = clip.bytes, range](std::size_t offset, std::size_t length,
                                                httplib::DataSink& sink) {
    try {
      const Bytes piece = bytes.read_range(range.first + offset, std::min<std::size_t>(length, 1U << 18U));
      return !piece.empty() && sink.write(text_of(piece).data(), piece.size());
    } catch (const InputError&) {
      return false;
    }
  };
  response.set_content_provider(range.length, std::string(*type), send);
}

void Routes::send_proxy(const Request& request, Response& response) {
  const Record start = record_in(request);
  const double speed = parse_number(request.get_param_value("speed"), 0.1, 16.).value_or(1);
  ProxySettings proxy{.source = open_clip(start).source,
                      .start = start,
                      .step = request.has_param("redacted") ? &settings_.redact : nullptr};
  proxy.record_of = [this, index = number_in(request, "record")](int frame) {
    const std::scoped_lock lock(mutex_);
    Record record = session_.record_at_frame(index, frame);
    if (!record.faces) record.faces.emplace();
    return record;
  };
  const auto send = [proxy, speed](std::size_t /*offset*/, httplib::DataSink& sink) mutable {
    using Clock = std::chrono::steady_clock;
    bool is_heard = true;
    std::optional<Clock::time_point> began;
    proxy.write = [&](ByteView bytes) {
      if (!began) began = Clock::now();
      is_heard = is_heard && sink.write(text_of(bytes).data(), bytes.size());
    };
    proxy.goes_on = [&](double seconds) {
      const auto is_wanted = [&] { return is_heard && pending_signal() == 0 && sink.is_writable(); };
      const std::chrono::duration<double> due(seconds / speed - proxy_lead);
      while (began && Clock::now() - *began < due && is_wanted())
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return is_wanted();
    };
    try {
      stream_proxy(proxy);
    } catch (const std::exception& error) {
      notice(fmt::format("{}: {}", proxy.start.path, error.what()));
    }
    sink.done();
    return true;
  };
  response.set_chunked_content_provider("video/mp4", send);
}

}  // namespace facemill::review
