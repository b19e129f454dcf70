#include "collection/review/server.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <httplib.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <mutex>
#include <optional>

#include "collection/review/preview.h"
#include "core/system/signals.h"
#include "core/text.h"

namespace facemill::review {
namespace {

using httplib::Request;
using httplib::Response;

constexpr std::size_t max_request_bytes = 1U << 16U;
constexpr int max_picture_side = 8192;

std::string random_token() {
  std::array<unsigned char, 16> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) throw FatalError("the system gives no random numbers");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// In a time that does not tell how much of it is right.
bool starts_with_secret(std::string_view path, std::string_view secret) {
  return path.size() >= secret.size() && CRYPTO_memcmp(path.data(), secret.data(), secret.size()) == 0;
}

/// A site whose name has been pointed at this machine still sends its own name. Any port will do, for
/// tunnels.
bool is_from_our_page(const Request& request) {
  const std::string host = request.get_header_value("Host");
  const std::size_t colon = host.rfind(':');
  const std::string name = colon != std::string::npos && parse_number(host.substr(colon + 1), 1, 65'535)
                               ? host.substr(0, colon)
                               : host;
  if (name != "127.0.0.1" && name != "localhost" && name != "[::1]") return false;
  return request.has_header("Origin") ? request.get_header_value("Origin") == "http://" + host
                                      : request.method == "GET";
}

std::size_t number_in(const Request& request, const char* key) {
  const std::optional<std::size_t> number =
      parse_number<std::size_t>(request.get_param_value(key), 0, INT32_MAX);
  if (!number) throw InputError("bad_record", fmt::format("'{}' is not a number", key));
  return *number;
}

void fail(Response& response, int status, std::string_view message) {
  response.status = status;
  response.set_content(as_utf8(message), "text/plain; charset=utf-8");
}

const char* type_of(std::string_view name) {
  return name.ends_with(".js")    ? "text/javascript; charset=utf-8"
         : name.ends_with(".css") ? "text/css; charset=utf-8"
                                  : "text/html; charset=utf-8";
}

class Routes {
 public:
  Routes(Session& session, const ServerSettings& settings) : session_(session), settings_(settings) {}

  Addresses addresses(int port) const {
    return {fmt::format("http://127.0.0.1:{}{}", port, home_),
            fmt::format("http://127.0.0.1:{}{}", port, entrance_)};
  }

  /// Answers a request that is not to be served, before its body is read.
  bool turn_away(const Request& request, Response& response) {
    const bool is_ours = is_from_our_page(request);
    if (is_ours && starts_with_secret(request.path, home_)) return false;
    if (is_ours && starts_with_secret(request.path, entrance_) && !entered_.exchange(true)) {
      response.set_redirect(home_);
    } else {
      fail(response, 403, "Open the address that facemill printed.");
    }
    return true;
  }

  void answer(const Request& request, Response& response) try {
    const std::string name = request.path.substr(home_.size());
    const auto file = settings_.page.find(name.empty() ? "index.html" : name);
    if (request.method == "GET" && file != settings_.page.end())
      return response.set_content(file->second.data(), file->second.size(), type_of(file->first));
    if (request.method == "GET" && name == "picture")
      return response.set_content(std::string(text_of(picture(request))), "image/jpeg");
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

 private:
  Json look_up(const std::string& name, const Request& request) {
    const std::scoped_lock lock(mutex_);
    if (name == "state") return session_.state();
    if (name == "list")
      return session_.list(request.get_param_value("filter"), request.get_param_value("order") != "file",
                           request.get_param_value("text"));
    if (name == "item") return session_.item(number_in(request, "index"));
    if (name == "record") return with_size(session_.describe(number_in(request, "index")));
    if (name == "people") return session_.people();
    return name == "faces" ? session_.faces_of(request.get_param_value("person")) : Json();
  }

  /// A record that somebody wrote may not have it.
  Json with_size(Json described) try {
    if (described["width"] != 0 && described["height"] != 0) return described;
    const Size size = pictures_.load(session_.record(described["index"])).image.pixels.size;
    described.update({{"width", size.width}, {"height", size.height}});
    return described;
  } catch (const InputError&) {
    return described;  // The page will ask for its picture, and hear the cause.
  }

  Json edit(const Request& request) {
    const std::scoped_lock lock(mutex_);
    return session_.apply(Json::parse(request.body));
  }

  /// Requests name records by number, so no other file can be asked for.
  Bytes picture(const Request& request) {
    std::unique_lock lock(mutex_);
    const std::size_t index = number_in(request, "record");
    Record record = session_.record(index);
    Preview preview{std::clamp(static_cast<int>(number_in(request, "side")), 1, max_picture_side)};
    if (request.has_param("face")) preview.face = session_.box(index, number_in(request, "face"));
    if (request.has_param("redacted")) preview.step = &settings_.redact;
    lock.unlock();
    if (!record.faces) record.faces.emplace();
    return make_preview(pictures_.load(record), record, preview);
  }

  Session& session_;
  const ServerSettings& settings_;
  const std::string home_ = "/" + random_token() + "/";
  const std::string entrance_ = "/" + random_token();
  std::atomic<bool> entered_ = false;
  std::mutex mutex_;
  pipeline::RecordPictures pictures_;
};

}  // namespace

void serve(Session& session, const ServerSettings& settings,
           const std::function<void(const Addresses&)>& listening) {
  Routes routes(session, settings);
  httplib::Server server;
  server.set_default_headers(
      {{"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "same-origin"},
       {"Cache-Control", "no-store"}});
  // Each open connection holds a thread, and a browser keeps six.
  server.new_task_queue = [] { return new httplib::ThreadPool(16); };
  server.set_keep_alive_timeout(1);
  server.set_tcp_nodelay(true);
  server.set_payload_max_length(max_request_bytes);
  // The library's own options would let another program listen on the same port.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_pre_routing_handler([&](const Request& request, Response& response) {
    return routes.turn_away(request, response) ? httplib::Server::HandlerResponse::Handled
                                               : httplib::Server::HandlerResponse::Unhandled;
  });
  const auto answer = [&](const Request& request, Response& response) { routes.answer(request, response); };
  server.Get(".*", answer).Post(".*", answer);

  const int port = settings.port == 0                                ? server.bind_to_any_port("127.0.0.1")
                   : server.bind_to_port("127.0.0.1", settings.port) ? settings.port
                                                                     : -1;
  if (port < 0) throw UsageError(fmt::format("cannot listen on port {}", settings.port));
  listening(routes.addresses(port));
  const std::future<bool> serving = std::async(std::launch::async, [&] {
    block_signals_on_this_thread();
    return server.listen_after_bind();
  });
  while (serving.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    if (pending_signal() != 0) server.stop();
  }
}

}  // namespace facemill::review
