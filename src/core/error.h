// Failures, by who can mend them. The type decides whether a batch goes on, and the exit status.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace facemill {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One input is bad. It becomes that input's error record, and the batch goes on.
class InputError : public Error {
 public:
  /// `code` is one of those listed in docs/records.md.
  InputError(std::string code, const std::string& message) : Error(message), code_(std::move(code)) {}
  const std::string& code() const { return code_; }

 private:
  std::string code_;
};

/// The command line is wrong: exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The run cannot go on: exit status 3.
class FatalError : public Error {
 public:
  using Error::Error;
};

/// A model is missing, damaged, or uses an op that we lack.
class ModelError : public FatalError {
 public:
  using FatalError::FatalError;
};

/// A device is missing, or has failed for good.
class DeviceError : public FatalError {
 public:
  using FatalError::FatalError;
};

/// Device memory ran out. The device is still usable, so a smaller batch may succeed.
class OutOfDeviceMemory : public FatalError {
 public:
  using FatalError::FatalError;
};

/// An op was given tensors that break its contract.
class ShapeError : public FatalError {
 public:
  using FatalError::FatalError;
};

}  // namespace facemill
