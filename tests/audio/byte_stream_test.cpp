// Windows' readers use the asynchronous calls of a byte stream, which Wine's never do.

#include "decoders/windows/byte_stream.h"

#include <gtest/gtest.h>

#include <future>
#include <sstream>

#include "decoders/windows/media_thread.h"

namespace surefoot::decoder {
namespace {

struct Callback final : ComObject<IMFAsyncCallback> {
  HRESULT STDMETHODCALLTYPE GetParameters(DWORD* /*flags*/, DWORD* /*queue*/) override { return E_NOTIMPL; }

  HRESULT STDMETHODCALLTYPE Invoke(IMFAsyncResult* result) override {
    finished.set_value(result);
    return S_OK;
  }

  std::promise<ComPtr<IMFAsyncResult>> finished;
};

class ByteStreamTest : public testing::Test {
 protected:
  // The bytes, or "failed".
  std::string read_later(ULONG wanted) {
    std::string bytes(wanted, '?');
    thread_.run([&] {
      const ComPtr<Callback> callback(new Callback);
      ASSERT_EQ(stream_->BeginRead(reinterpret_cast<BYTE*>(bytes.data()), wanted, callback.Get(), stream_.Get()), S_OK);
      const ComPtr<IMFAsyncResult> result = callback->finished.get_future().get();
      EXPECT_EQ(result->GetStateNoAddRef(), stream_.Get());
      ULONG count = 0;
      bytes = SUCCEEDED(stream_->EndRead(result.Get(), &count)) ? bytes.substr(0, count) : "failed";
    });
    return bytes;
  }

  MediaThread thread_;
  std::stringbuf file_{"tag0123456789"};
  sfa_source source_{&file_, 13,
                     [](void* self, void* into, int64_t bytes) -> int64_t {
                       return static_cast<std::stringbuf*>(self)->sgetn(static_cast<char*>(into), bytes);
                     },
                     [](void* self, int64_t position) -> int32_t {
                       return static_cast<std::stringbuf*>(self)->pubseekpos(position) == std::streampos(position);
                     }};
  ComPtr<ByteStream> stream_{new ByteStream(source_, 3)};
};

TEST_F(ByteStreamTest, ReadsOnFromItsStartToTheEnd) {
  EXPECT_EQ(read_later(4), "0123");
  EXPECT_EQ(read_later(100), "456789");
  EXPECT_EQ(read_later(1), "");
  BOOL is_at_end = FALSE;
  stream_->IsEndOfStream(&is_at_end);
  EXPECT_TRUE(is_at_end);
}

TEST_F(ByteStreamTest, SeeksOnlyWithinItself) {
  EXPECT_EQ(stream_->SetCurrentPosition(10), S_OK);
  EXPECT_EQ(stream_->SetCurrentPosition(11), E_INVALIDARG);
  QWORD position = 0;
  EXPECT_EQ(stream_->Seek(msoCurrent, -11, 0, &position), E_INVALIDARG);
  EXPECT_EQ(stream_->Seek(msoCurrent, -3, 0, &position), S_OK);
  EXPECT_EQ(position, 7U);
  EXPECT_EQ(read_later(2), "78");
}

TEST_F(ByteStreamTest, FailsWhereTheSourceEndsEarlyOrIsGone) {
  file_.str("tag01");
  EXPECT_EQ(read_later(4), "01");
  EXPECT_EQ(read_later(4), "failed");
  stream_->SetCurrentPosition(0);
  stream_->detach();
  EXPECT_EQ(read_later(1), "failed");
}

}  // namespace
}  // namespace surefoot::decoder
