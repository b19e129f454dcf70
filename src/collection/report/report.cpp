#include "collection/report/report.h"

#include <fmt/format.h>

#include <fmt/chrono.h>
#include <string_view>
#include <vector>

#include "collection/report/html.h"
#include "collection/review/preview.h"
#include "core/boxes.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/draft_file.h"
#include "core/system/messages.h"
#include "core/version.h"
#include "pipeline/records/json.h"
#include "pipeline/records/redaction.h"
#include "pipeline/sources/clip_inputs.h"
#include "vision/models/sha256.h"

namespace facemill::report {
namespace {

constexpr int picture_side = 480;
constexpr std::size_t max_rows = 2000;

using Rows = std::vector<std::vector<std::string>>;

std::string sha256_of_file(const std::string& path) {
  const File file = File::to_read(path);
  models::Sha256 hash;
  Bytes buffer(1U << 16U);
  while (const std::size_t count = file.read(buffer)) hash.add(ByteView(buffer).first(count));
  return hash.finish();
}

/// As sha256sum writes it.
std::string sums_line(const std::string& hash, std::string_view path) {
  std::string name;
  for (const char c : path)
    name += c == '\\' ? "\\\\" : c == '\n' ? "\\n" : c == '\r' ? "\\r" : std::string(1, c);
  return fmt::format("{}{}  {}\n", name == path ? "" : "\\", hash, name);
}

std::string how_many(std::size_t shown, std::size_t all) {
  return shown == all ? "" : fmt::format("<p>{} of {} are shown.</p>\n", shown, all);
}

std::string in_seconds(double seconds) { return fmt::format("{:.{}f} s", seconds, seconds < 0.99 ? 2 : 1); }

class Writer {
 public:
  Writer(const Tally& tally, const Settings& settings)
      : tally_(tally),
        settings_(settings),
        hides_faces_(tally.has_redacted_records && !settings.shows_originals),
        sums_(join(settings.folder, "SHA256SUMS"), settings.replace),
        outputs_(tally.outputs) {
    if (!hides_faces_) outputs_.insert(tally.unredacted_outputs.begin(), tally.unredacted_outputs.end());
  }

  std::size_t write() {
    std::string body =
        "<p>This is a record of what was run and reviewed, not a proof. No detector finds every face, and "
        "hiding a face does not "
        "make a person unrecognisable.</p>\n";
    for (const auto section :
         {&Writer::origin, &Writer::totals, &Writer::clips, &Writer::failures, &Writer::plots,
          &Writer::redactions, &Writer::visible, &Writer::reviews, &Writer::hashes})
      body += (this->*section)();
    DraftFile index(join(settings_.folder, "index.html"), settings_.replace);
    index.write(page("facemill report", body, unreadable_ == 0 && !tally_.is_empty()));
    // A full disk shows here, before either file has its name.
    index.sync();
    sums_.finish();
    index.finish();
    return unreadable_;
  }

 private:
  std::string origin() {
    Rows rows{{"Date", fmt::format("{:%F %R} UTC", fmt::gmtime(std::time(nullptr)))},
              {"Version", "facemill " FACEMILL_VERSION}};
    for (const std::string& command : tally_.commands) rows.push_back({"Redacted by", command});
    rows.push_back({"Reported by", settings_.command});
    return table({"This report", ""}, rows);
  }

  /// It is read from the file, so it holds whatever options and steps have made that.
  std::string sound_of(const ClipTally& clip) try {
    if (!clip.video) return "no redacted video was written";
    const video::Source source = pipeline::clip_source(clip.video->path, pictures_.contents_of(*clip.video));
    return video::open_reader(source, std::numeric_limits<Index>::max(), 1)->info().has_sound
               ? "kept, so voices can be heard"
               : "none";
  } catch (const InputError&) {
    return "unknown, since its video cannot be read";
  }

  std::string clips() {
    if (tally_.clips.empty()) return {};
    Rows rows;
    for (const ClipTally& clip : std::span(tally_.clips).first(std::min(tally_.clips.size(), max_rows))) {
      const ClipTally::Seconds seconds = clip.seconds();
      rows.push_back({clip.name, in_seconds(seconds.all),
                      fmt::format("{}, for {}", clip.people(), in_seconds(seconds.with_faces)),
                      fmt::format("{}, for {}", clip.people(true), in_seconds(seconds.with_hidden)),
                      in_seconds(seconds.approved), sound_of(clip)});
    }
    return "<h2>Clips</h2>\n<p>Somebody without a name counts again each time that they come into "
           "view.</p>\n" +
           how_many(rows.size(), tally_.clips.size()) +
           table({"Clip", "Length", "People", "Hidden", "Approved", "Sound"}, rows);
  }

  std::string totals() {
    Rows rows;
    for (std::size_t i = 0; i < status_names.size(); ++i) {
      if (tally_.by_status.at(i) != 0)
        rows.push_back({fmt::format("Records with the status {}", status_names.at(i)),
                        std::to_string(tally_.by_status.at(i))});
    }
    if (!tally_.clips.empty()) rows.push_back({"Clips", std::to_string(tally_.clips.size())});
    if (tally_.faces != 0) rows.push_back({"Faces in photos", std::to_string(tally_.faces)});
    for (const auto& [reason, count] : tally_.dropped_by_reason)
      rows.push_back({"Faces dropped for " + reason, std::to_string(count)});
    rows.push_back({"Files written", std::to_string(outputs_.size())});
    if (hides_faces_ && !tally_.unredacted_outputs.empty())
      rows.push_back(
          {"Files of the originals, which are not listed", std::to_string(tally_.unredacted_outputs.size())});
    return "<h2>Totals</h2>\n" + table({"What", "Count"}, rows);
  }

  /// Empty if it cannot be read.
  std::string original(const Record& record) try {
    return image(review::make_preview(pictures_.load(record), {}, {picture_side}), record.name);
  } catch (const InputError&) {
    return {};
  }

  std::string failures() {
    if (tally_.failures.count() == 0) return {};
    Rows rows;
    for (const auto& [code, count] : tally_.failures_by_code) rows.push_back({code, std::to_string(count)});
    std::string text = "<h2>Failures and rejects</h2>\n" + table({"Code", "Count"}, rows) +
                       how_many(tally_.failures.kept().size(), tally_.failures.count());
    if (hides_faces_) text += "<p>Their pictures are left out, since no face in them has been covered.</p>\n";
    text += "<div class=cards>\n";
    for (const Record& record : tally_.failures.kept())
      text += fmt::format("<figure><div>{}</div><figcaption><b>{}</b> {}</figcaption></figure>\n",
                          hides_faces_ ? "" : original(record), escaped(record.error.code),
                          escaped(record.error.message));
    return text + "</div>\n";
  }

  std::string plots() {
    if (tally_.sizes.counts == decltype(tally_.sizes.counts){}) return {};
    return "<h2>Faces</h2>\n<div class=cards>" + plot(tally_.scores) + plot(tally_.sizes) +
           plot(tally_.yaws) + plot(tally_.pitches) + plot(tally_.rolls) + "</div>\n";
  }

  /// What was written, where faces that were left visible are covered too unless originals are wanted.
  std::string result(const Redacted& redacted) try {
    const Record& record = redacted.record;
    Record written = redacted.written;
    std::vector<FaceRecord>& left = written.faces.emplace();
    for (const FaceRecord& face : record.faces.value_or(std::vector<FaceRecord>())) {
      if (hides_faces_ && !is_hidden(face)) left.push_back({{.id = face.id, .box = face.box}});
    }
    for (const DroppedFace& face : record.dropped) {
      if (hides_faces_ && !is_hidden(face))
        left.push_back(
            {{.id = face.id, .box = face.box.value_or(frame_of(record.size.value_or(Size{2, 2})))}});
    }
    const pipeline::LoadedPicture picture = pictures_.load(written);
    if (!left.empty() && (!redacted.is_whole || picture.image.pixels.size != record.size))
      return "It shows a face, and is left out.";
    return image(
        review::make_preview(picture, written,
                             {.max_side = picture_side, .step = left.empty() ? nullptr : &settings_.cover}),
        written.path);
  } catch (const InputError& error) {
    return escaped(error.what());
  }

  std::string redactions() {
    if (tally_.redactions.count() == 0) return {};
    std::string text = hides_faces_
                           ? "<h2>After redaction</h2>\n<p>The originals are left out. A grey box is this "
                             "report's own, over a face that the output shows.</p>\n"
                           : "<h2>Before and after</h2>\n<p><b>This report shows uncovered faces.</b></p>\n";
    text += how_many(tally_.redactions.kept().size(), tally_.redactions.count()) + "<div class=cards>\n";
    for (const Redacted& redacted : tally_.redactions.kept()) {
      const Record& record = redacted.record;
      text += fmt::format("<figure><div>{}{}</div><figcaption>{}{}</figcaption></figure>\n",
                          hides_faces_ ? "" : original(record), result(redacted), escaped(record.name),
                          record.frame ? fmt::format(", frame {}", *record.frame) : "");
    }
    return text + "</div>\n";
  }

  std::string visible() {
    if (!tally_.has_redacted_records) return {};
    Rows rows;
    std::size_t all = 0;
    for (const auto& [name, faces] : tally_.visible) {
      for (const auto& [who, count] : faces) {
        if (all++ < max_rows)
          rows.push_back(
              {name, who.first, who.second, fmt::format("{} face{}", count, count == 1 ? "" : "s")});
      }
    }
    for (const ClipTally& clip : tally_.clips) {
      for (const auto& [who, seconds] : clip.seconds().visible) {
        if (all++ < max_rows) rows.push_back({clip.name, who.first, who.second, in_seconds(seconds)});
      }
    }
    return "<h2>Who stays visible</h2>\n" +
           (all == 0 ? "<p>None of the faces that were found.</p>\n"
                     : how_many(rows.size(), all) + table({"In", "Person", "Why", "How much"}, rows));
  }

  std::string reviews() {
    if (tally_.by_review == decltype(tally_.by_review){}) return {};
    const auto count = [&](ReviewState state) {
      return std::to_string(tally_.by_review.at(static_cast<std::size_t>(state)));
    };
    return "<h2>Review</h2>\n" + table({"Photos that did not fail", "Count"},
                                       {{"Approved", count(ReviewState::approved)},
                                        {"Edited, but not approved", count(ReviewState::edited)},
                                        {"Not reviewed", count(ReviewState::none)}});
  }

  std::string hashes() {
    Rows rows;
    for (const std::string& path : outputs_) {
      try {
        const std::string hash = sha256_of_file(path);
        sums_.write(sums_line(hash, path));
        if (rows.size() < max_rows) rows.push_back({path, hash});
      } catch (const InputError& error) {
        if (unreadable_++ < max_rows) rows.push_back({path, error.what()});
        if (unreadable_ == 1) say(error.what());
      }
    }
    if (rows.empty()) return {};
    return "<h2>Outputs</h2>\n<p>As they were when this report was made. <a href=SHA256SUMS>SHA256SUMS</a> "
           "lists them all.</p>\n" +
           how_many(rows.size(), outputs_.size()) + table({"File", "SHA-256"}, rows);
  }

  const Tally& tally_;
  const Settings& settings_;
  bool hides_faces_;
  DraftFile sums_;
  std::set<std::string> outputs_;
  pipeline::RecordPictures pictures_;
  std::size_t unreadable_ = 0;
};

}  // namespace

bool holds_incomplete_report(const std::string& folder) try {
  const Bytes start = File::to_read(join(folder, "index.html")).read_range(0, incomplete_page_start.size());
  return text_of(start) == incomplete_page_start;
} catch (const InputError&) {
  return false;
}

std::size_t write_report(const Tally& tally, const Settings& settings) {
  return Writer(tally, settings).write();
}

}  // namespace facemill::report
