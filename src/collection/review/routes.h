#pragma once

#include <httplib.h>

#include <mutex>

#include "collection/review/server.h"
#include "pipeline/sources/stored_records.h"

namespace facemill::review {

/// Answers the page's requests, on any thread. They name records by number, so no other file can be asked
/// for.
class Routes {
 public:
  Routes(Session& session, const ServerSettings& settings) : session_(session), settings_(settings) {}

  void answer(const std::string& name, const httplib::Request& request, httplib::Response& response);

 private:
  struct Clip {
    Blob bytes;
    video::Source source;
    video::Info info;
  };

  Json look_up(const std::string& name, const httplib::Request& request);
  Json with_size(Json described);
  Json edit(const httplib::Request& request);
  Record record_in(const httplib::Request& request);
  /// Throws InputError unless the record's file really is a clip.
  Clip open_clip(const Record& record);
  Json player(const httplib::Request& request);
  Bytes picture(const httplib::Request& request);
  void send_clip(const httplib::Request& request, httplib::Response& response);
  void send_proxy(const httplib::Request& request, httplib::Response& response);

  Session& session_;
  const ServerSettings& settings_;
  std::mutex mutex_;  ///< It guards the session.
  pipeline::RecordPictures pictures_;
  pipeline::RecordPictures portraits_;  ///< With a reader of their own, they never hold the main picture up.
};

void fail(httplib::Response& response, int status, std::string_view message);

}  // namespace facemill::review
