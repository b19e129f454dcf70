#include "vision/models/curl_module.h"

#include <curl/curl.h>

#include <array>
#include <cstdlib>
#include <exception>
#include <memory>

namespace facemill::models {

namespace {

constexpr long patience_seconds = 20;

struct Receiver {
  const std::function<void(ByteView)>& take;
  std::size_t max_bytes = 0;
  std::size_t received = 0;
  std::exception_ptr thrown;  ///< It must not unwind libcurl.

  static std::size_t receive(const void* data, std::size_t /*one*/, std::size_t count, void* self) {
    auto& receiver = *static_cast<Receiver*>(self);
    receiver.received += count;
    if (receiver.received > receiver.max_bytes) return 0;
    try {
      receiver.take({static_cast<const std::uint8_t*>(data), count});
      return count;
    } catch (...) {
      receiver.thrown = std::current_exception();
      return 0;
    }
  }
};

Download get(const std::string& url, std::size_t max_bytes, const std::function<void(ByteView)>& take) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* const curl = handle.get();
  if (curl == nullptr) return {.failure = "libcurl cannot start"};
  Receiver receiver{take, max_bytes};
  std::array<char, CURL_ERROR_SIZE> message{};
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(max_bytes));
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "facemill");
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, patience_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, patience_seconds);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, message.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Receiver::receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &receiver);
  if (const char* authorities = std::getenv("SSL_CERT_FILE"))
    curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);

  const CURLcode result = curl_easy_perform(curl);
  if (receiver.thrown) std::rethrow_exception(receiver.thrown);
  if (result == CURLE_OK) return {};
  if (result == CURLE_WRITE_ERROR || result == CURLE_FILESIZE_EXCEEDED)
    return {.failure = "the file is too large to be a model: over " + std::to_string(max_bytes) + " bytes"};
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  if (result == CURLE_HTTP_RETURNED_ERROR)
    return {.failure = "HTTP status " + std::to_string(status),
            .worth_retrying = status == 408 || status == 429 || status >= 500};
  if (result == CURLE_PARTIAL_FILE || receiver.received != 0) {
    return {.failure = "the download was cut short after " + std::to_string(receiver.received) + " bytes",
            .worth_retrying = true};
  }
  return {.failure = message[0] != 0 ? message.data() : curl_easy_strerror(result),
          .worth_retrying = result == CURLE_RECV_ERROR || result == CURLE_GOT_NOTHING};
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const CurlModule facemill_curl{get};

}  // namespace facemill::models
