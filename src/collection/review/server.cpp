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

#include "collection/review/routes.h"
#include "core/system/signals.h"
#include "core/text.h"

namespace facemill::review {
namespace {

using httplib::Request;
using httplib::Response;

constexpr std::size_t max_request_bytes = 1U << 16U;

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

/// Lets only our own page in.
class Guard {
 public:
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

  /// The path of a request that was let in, below the secret.
  std::string name_in(const Request& request) const { return request.path.substr(home_.size()); }

 private:
  const std::string home_ = "/" + random_token() + "/";
  const std::string entrance_ = "/" + random_token();
  std::atomic<bool> entered_ = false;
};

}  // namespace

void serve(Session& session, const ServerSettings& settings,
           const std::function<void(const Addresses&)>& listening) {
  Guard guard;
  Routes routes(session, settings);
  httplib::Server server;
  server.set_default_headers({{"Content-Security-Policy",
                               "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                               "media-src 'self'; connect-src 'self'; "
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
    // The library would apply a range to any answer, and does not check it. The one route that has ranges
    // reads them itself.
    const_cast<Request&>(request).ranges.clear();
    return guard.turn_away(request, response) ? httplib::Server::HandlerResponse::Handled
                                              : httplib::Server::HandlerResponse::Unhandled;
  });
  const auto answer = [&](const Request& request, Response& response) {
    routes.answer(guard.name_in(request), request, response);
  };
  server.Get(".*", answer).Post(".*", answer);

  const int port = settings.port == 0                                ? server.bind_to_any_port("127.0.0.1")
                   : server.bind_to_port("127.0.0.1", settings.port) ? settings.port
                                                                     : -1;
  if (port < 0) throw UsageError(fmt::format("cannot listen on port {}", settings.port));
  listening(guard.addresses(port));
  const std::future<bool> serving = std::async(std::launch::async, [&] {
    block_signals_on_this_thread();
    return server.listen_after_bind();
  });
  while (serving.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    if (pending_signal() != 0) server.stop();
  }
}

}  // namespace facemill::review
