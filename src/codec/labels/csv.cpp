#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codec/labels/labels.h"
#include "codec/labels/table.h"
#include "core/error.h"
#include "core/keywords.h"
#include "core/text.h"

namespace facemill::labels {
namespace {

/// Other tools' names for our columns.
constexpr std::array<Keyword<std::string_view>, 11> aliases{{{"filename", "file"},
                                                             {"path", "file"},
                                                             {"image", "file"},
                                                             {"imagename", "file"},
                                                             {"xmin", "left"},
                                                             {"ymin", "top"},
                                                             {"xmax", "right"},
                                                             {"ymax", "bottom"},
                                                             {"label", "class"},
                                                             {"width", "imagewidth"},
                                                             {"height", "imageheight"}}};

/// In lower case, without spaces and the like.
std::string column_name(std::string_view heading) {
  std::string name = lower_case(heading);
  std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
  return std::string(value_of(aliases, name).value_or(name));
}

class Sheet {
 public:
  /// The header is the first row that names a file and a box, so titles may stand above it.
  static std::optional<Sheet> find_in(std::string_view text, char separator) {
    Sheet sheet(read_rows(text, separator), separator);
    for (; sheet.row_ < sheet.rows_.size(); ++sheet.row_) {
      if (sheet.take_as_header()) return sheet;
    }
    return {};
  }

  std::vector<Photo> photos() {
    std::vector<Photo> photos;
    std::map<std::pair<std::string, std::optional<int>>, std::size_t>
        places;  // Sorting may have parted a photo's rows.
    const Row header = rows_[row_];
    while (++row_ < rows_.size()) {
      const Row& row = rows_[row_];
      if (row == header ||
          std::all_of(row.begin(), row.end(), [](const std::string& cell) { return cell.empty(); }))
        continue;
      if (cell("file").empty()) refuse(fmt::format("row {} names no file", row_ + 1));
      const Photo named{.file = std::string(unguarded(cell("file"))), .frame = whole("frame")};
      const auto [place, is_new] = places.try_emplace({named.file, named.frame}, photos.size());
      if (is_new) photos.push_back(named);
      try {
        read_row(photos[place->second], header.size());
      } catch (const InputError& error) {
        photos[place->second].fault = error.what();
      }
    }
    return photos;
  }

 private:
  Sheet(std::vector<Row> rows, char separator) : rows_(std::move(rows)), separator_(separator) {}

  bool take_as_header() {
    columns_.clear();
    std::string twice;
    for (std::size_t i = 0; i < rows_[row_].size(); ++i) {
      const std::string name = column_name(rows_[row_][i]);
      if (!name.empty() && !columns_.emplace(name, i).second) twice = rows_[row_][i];
    }
    const bool is_header = std::ranges::all_of(std::array{"file", "left", "top", "right", "bottom"},
                                               [&](const char* name) { return columns_.contains(name); });
    if (is_header && !twice.empty()) refuse(fmt::format("two columns mean '{}'", twice));
    return is_header;
  }

  std::string_view cell(const std::string& name) const {
    const auto column = columns_.find(name);
    return column == columns_.end() || column->second >= rows_[row_].size() ? std::string_view()
                                                                            : rows_[row_][column->second];
  }

  std::optional<float> number(const std::string& name) const try {
    return cell(name).empty() ? std::nullopt : std::optional(read_number(cell(name), separator_));
  } catch (const InputError& error) {
    refuse(fmt::format("row {}, {}: {}", row_ + 1, name, error.what()));
  }

  std::optional<int> whole(const std::string& name) const {
    const std::optional<float> value = number(name);
    if (value && (*value < 0 || *value != std::floor(*value)))
      refuse(fmt::format("row {}, {}: '{}' is not a whole number", row_ + 1, name, cell(name)));
    return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
  }

  bool truth(const std::string& name) const {
    const std::string word = lower_case(cell(name));
    if (parse_number(word, 1.F, 1.F) || word == "true" || word == "yes" || word == "x") return true;
    if (word.empty() || parse_number(word, 0.F, 0.F) || word == "false" || word == "no") return false;
    refuse(fmt::format("row {}, {}: '{}' is neither 1 nor 0", row_ + 1, name, cell(name)));
  }

  void read_row(Photo& photo, std::size_t columns) const {
    const Row& row = rows_[row_];
    if (row.size() > columns && !row[columns].empty())
      refuse(fmt::format("row {} has more cells than the header", row_ + 1));
    photo.size = {whole("imagewidth").value_or(0), whole("imageheight").value_or(0)};
    const std::optional<float> left = number("left"), top = number("top"), right = number("right"),
                               bottom = number("bottom");
    photo.may_lack_faces |= lower_case(cell("search")) == "normal";
    if (!left && !top && !right && !bottom) {
      if (is_named_face(cell("class")) || !cell("person").empty() || !cell("score").empty())
        refuse(fmt::format("row {} is of a face, but has no box", row_ + 1));
      return;
    }
    if (!left || !top || !right || !bottom) refuse(fmt::format("row {} has only part of a box", row_ + 1));
    photo.faces.push_back({.box = {*left, *top, *right - *left, *bottom - *top},
                           .score = number("score"),
                           .person = std::string(unguarded(cell("person"))),
                           .keep = truth("keep"),
                           .track = whole("track"),
                           .kind = cell("class").empty() ? "face" : std::string(cell("class"))});
  }

  std::vector<Row> rows_;
  char separator_;
  std::size_t row_ = 0;
  std::map<std::string, std::size_t> columns_;
};

template <class Number>
std::string spelled(const std::optional<Number>& value) {
  return value ? fmt::format("{}", *value) : "";
}

}  // namespace

void write_csv(const DataSet& set, const Sink& out) {
  // Without the mark, Excel does not take it for UTF-8.
  out("\uFEFF" + csv_line({"file", "frame", "image_width", "image_height", "left", "top", "right", "bottom",
                           "score", "person", "keep", "track", "search"}));
  for (const Photo& photo : set.photos) {
    const Row start{guarded(photo.file), spelled(photo.frame), std::to_string(photo.size.width),
                    std::to_string(photo.size.height)};
    const std::string search = photo.may_lack_faces ? "normal" : "";
    for (const Face& face : photo.faces) {
      Row row = start;
      const Box& box = face.box;
      for (const float edge : {box.x, box.y, box.x + box.width, box.y + box.height})
        row.push_back(fmt::format("{:.2f}", edge));
      row.insert(row.end(), {spelled(face.score), guarded(face.person), face.keep ? "1" : "0",
                             spelled(face.track), search});
      out(csv_line(row));
    }
    if (photo.faces.empty())
      out(csv_line({start[0], start[1], start[2], start[3], "", "", "", "", "", "", "", "", search}));
  }
}

std::vector<Photo> read_csv(std::string_view text) {
  if (as_utf8(text) != text || text.find('\0') != std::string_view::npos)
    refuse("it is not UTF-8; save it as \"CSV UTF-8\"");
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  std::string complaint;  // Under the wrong separator, quotes seem stray too.
  for (const char separator : {',', ';', '\t', '|'}) {
    std::optional<Sheet> sheet;
    try {
      sheet = Sheet::find_in(text, separator);
    } catch (const InputError& error) {
      if (complaint.empty() && std::ranges::count(text, separator) >= 4) complaint = error.what();
    }
    if (sheet) return sheet->photos();
  }
  refuse(complaint.empty() ? "no row names the columns file, left, top, right and bottom" : complaint);
}

}  // namespace facemill::labels
