// Pointers into GPU memory that cannot be mistaken for host pointers: only kernels can dereference them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

#include "core/portable.h"

namespace facemill::cuda {

/// Converts as `T*` does: to const and to void, never back.
template <class T>
class DevicePtr {
 public:
  DevicePtr() = default;
  FM_HOST_DEVICE explicit DevicePtr(T* address) : address_(address) {}
  template <class From>
  requires std::is_convertible_v<From*, T*> FM_HOST_DEVICE DevicePtr(DevicePtr<From> other)
      : address_(other.get()) {}

  /// The raw address, for CUDA's own calls.
  FM_HOST_DEVICE T* get() const { return address_; }
  FM_HOST_DEVICE explicit operator bool() const { return address_ != nullptr; }
  FM_HOST_DEVICE DevicePtr operator+(std::ptrdiff_t elements) const { return DevicePtr(address_ + elements); }
  bool operator==(const DevicePtr&) const = default;

  FM_HOST_DEVICE bool aligned_to(std::size_t bytes) const {
    return reinterpret_cast<std::uintptr_t>(address_) % bytes == 0;
  }

  /// The same memory as another type, keeping const. Throws std::invalid_argument if it is misaligned.
  template <class To>
  requires(std::is_const_v<To> || !std::is_const_v<T>) DevicePtr<To> as()
  const {
    if (!aligned_to(alignof(To))) throw std::invalid_argument("a device pointer is misaligned for its type");
    return DevicePtr<To>(reinterpret_cast<To*>(address_));
  }

#ifdef __CUDACC__
  __device__ std::add_lvalue_reference_t<T> operator[](std::ptrdiff_t i) const { return address_[i]; }
#endif

 private:
  T* address_ = nullptr;
};

template <class T>
class DeviceSpan {
 public:
  DeviceSpan() = default;
  FM_HOST_DEVICE DeviceSpan(DevicePtr<T> data, std::size_t size) : data_(data), size_(size) {}
  template <class From>
  requires std::is_same_v<const From, T> FM_HOST_DEVICE DeviceSpan(DeviceSpan<From> other)
      : data_(other.data()), size_(other.size()) {}

  FM_HOST_DEVICE DevicePtr<T> data() const { return data_; }
  FM_HOST_DEVICE std::size_t size() const { return size_; }
  FM_HOST_DEVICE std::size_t size_bytes() const { return size_ * sizeof(T); }
  FM_HOST_DEVICE bool empty() const { return size_ == 0; }

  /// Throws std::out_of_range unless the part lies inside.
  DeviceSpan subspan(std::size_t first, std::size_t count) const {
    if (first > size_ || count > size_ - first) throw std::out_of_range("a slice reaches outside its buffer");
    return {data_ + static_cast<std::ptrdiff_t>(first), count};
  }

#ifdef __CUDACC__
  __device__ T& operator[](std::ptrdiff_t i) const { return data_[i]; }
#endif

 private:
  DevicePtr<T> data_;
  std::size_t size_ = 0;
};

}  // namespace facemill::cuda
