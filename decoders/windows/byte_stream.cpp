#include "decoders/windows/byte_stream.h"

#include <new>

namespace surefoot::decoder {
namespace {

struct FinishedRead final : ComObject<IUnknown> {
  ULONG count = 0;
};

}  // namespace

void ByteStream::detach() {
  const std::scoped_lock lock(mutex_);
  source_ = nullptr;
}

uint64_t ByteStream::bytes_read() {
  const std::scoped_lock lock(mutex_);
  return bytes_read_;
}

HRESULT ByteStream::GetCapabilities(DWORD* capabilities) {
  *capabilities = MFBYTESTREAM_IS_READABLE | MFBYTESTREAM_IS_SEEKABLE;
  return S_OK;
}

HRESULT ByteStream::GetLength(QWORD* length) {
  *length = size_;
  return S_OK;
}

HRESULT ByteStream::GetCurrentPosition(QWORD* position) { return Seek(msoCurrent, 0, 0, position); }

HRESULT ByteStream::SetCurrentPosition(QWORD position) {
  return Seek(msoBegin, static_cast<LONGLONG>(position), 0, nullptr);
}

// No read is ever pending, so the flags have none to cancel.
HRESULT ByteStream::Seek(MFBYTESTREAM_SEEK_ORIGIN origin, LONGLONG offset, DWORD /*flags*/, QWORD* position) {
  const std::scoped_lock lock(mutex_);
  const QWORD target = (origin == msoCurrent ? position_ : 0) + static_cast<QWORD>(offset);
  if (target > size_) return E_INVALIDARG;
  position_ = target;
  if (position != nullptr) *position = target;
  return S_OK;
}

HRESULT ByteStream::IsEndOfStream(BOOL* is_at_end) {
  const std::scoped_lock lock(mutex_);
  *is_at_end = position_ >= size_ ? TRUE : FALSE;
  return S_OK;
}

HRESULT ByteStream::Read(BYTE* into, ULONG bytes, ULONG* count) {
  const std::scoped_lock lock(mutex_);
  *count = 0;
  if (source_ == nullptr) return MF_E_SHUTDOWN;
  if (bytes == 0 || position_ >= size_) return S_OK;
  if (position_ != source_position_ && source_->seek(source_->self, start_ + static_cast<int64_t>(position_)) == 0)
    return E_FAIL;
  *count = static_cast<ULONG>(source_->read(source_->self, into, bytes));
  source_position_ = position_ += *count;
  bytes_read_ += *count;
  // Nothing, short of the end, is a failure or a cancel. A reader would ask again for ever.
  return *count > 0 ? S_OK : E_FAIL;
}

HRESULT ByteStream::BeginRead(BYTE* into, ULONG bytes, IMFAsyncCallback* callback, IUnknown* state) {
  const ComPtr<FinishedRead> read(new (std::nothrow) FinishedRead);
  if (read.Get() == nullptr) return E_OUTOFMEMORY;
  ComPtr<IMFAsyncResult> result;
  if (const HRESULT code = MFCreateAsyncResult(read.Get(), callback, state, &result); FAILED(code)) return code;
  result->SetStatus(Read(into, bytes, &read->count));
  return MFInvokeCallback(result.Get());
}

HRESULT ByteStream::EndRead(IMFAsyncResult* result, ULONG* count) {
  ComPtr<IUnknown> read;
  if (const HRESULT code = result->GetObject(&read); FAILED(code)) return code;
  *count = static_cast<FinishedRead*>(read.Get())->count;
  return result->GetStatus();
}

}  // namespace surefoot::decoder
