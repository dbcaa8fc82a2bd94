// A source that can seek, as Media Foundation reads it: from threads of its own, and ahead of what has been asked for.
// Its own wrapper for streams is not open to UWP apps.
#pragma once

#include <mutex>

#include "decoders/windows/com.h"
#include "surefoot/audio_plugin.h"

namespace surefoot::decoder {

class ByteStream final : public ComObject<IMFByteStream> {
 public:
  // Of the bytes from `start` on.
  ByteStream(const sfa_source& source, int64_t start)
      : source_(&source), start_(start), size_(static_cast<QWORD>(source.size - start)) {}

  // Media Foundation may hold on to the object, but after this it never touches the source.
  void detach();
  // So far. It waits for a read that is under way.
  uint64_t bytes_read();

  HRESULT STDMETHODCALLTYPE GetCapabilities(DWORD* capabilities) override;
  HRESULT STDMETHODCALLTYPE GetLength(QWORD* length) override;
  HRESULT STDMETHODCALLTYPE GetCurrentPosition(QWORD* position) override;
  HRESULT STDMETHODCALLTYPE SetCurrentPosition(QWORD position) override;
  HRESULT STDMETHODCALLTYPE Seek(MFBYTESTREAM_SEEK_ORIGIN origin, LONGLONG offset, DWORD flags,
                                 QWORD* position) override;
  HRESULT STDMETHODCALLTYPE IsEndOfStream(BOOL* is_at_end) override;
  HRESULT STDMETHODCALLTYPE Read(BYTE* into, ULONG bytes, ULONG* count) override;
  HRESULT STDMETHODCALLTYPE BeginRead(BYTE* into, ULONG bytes, IMFAsyncCallback* callback, IUnknown* state) override;
  HRESULT STDMETHODCALLTYPE EndRead(IMFAsyncResult* result, ULONG* count) override;

  HRESULT STDMETHODCALLTYPE SetLength(QWORD) override { return E_ACCESSDENIED; }
  HRESULT STDMETHODCALLTYPE Write(const BYTE*, ULONG, ULONG*) override { return E_ACCESSDENIED; }
  HRESULT STDMETHODCALLTYPE BeginWrite(const BYTE*, ULONG, IMFAsyncCallback*, IUnknown*) override {
    return E_ACCESSDENIED;
  }
  HRESULT STDMETHODCALLTYPE EndWrite(IMFAsyncResult*, ULONG*) override { return E_ACCESSDENIED; }
  HRESULT STDMETHODCALLTYPE Flush() override { return S_OK; }
  HRESULT STDMETHODCALLTYPE Close() override { return S_OK; }

 private:
  std::mutex mutex_;
  const sfa_source* source_;
  int64_t start_;
  QWORD size_;
  QWORD position_ = 0;
  uint64_t bytes_read_ = 0;
  QWORD source_position_ = ~QWORD{0};  // A seek would empty the source's buffer.
};

}  // namespace surefoot::decoder
