// What the module needs of COM and of Media Foundation's headers.
#pragma once

#include <windows.h>
// The identifiers that follow are defined here, and need no library.
#include <initguid.h>
// The order matters.
#include <mfapi.h>
#include <mferror.h>
#include <mfidl.h>
#include <mfreadwrite.h>
#include <wrl/client.h>

#include <atomic>

namespace surefoot::decoder {

using Microsoft::WRL::ComPtr;

// An object with one interface, which any thread may use. It lives as long as a ComPtr holds it.
template <typename Interface>
class ComObject : public Interface {
 public:
  ComObject() = default;
  ComObject(const ComObject&) = delete;
  ComObject& operator=(const ComObject&) = delete;
  virtual ~ComObject() = default;

  HRESULT STDMETHODCALLTYPE QueryInterface(REFIID wanted, void** object) final {
    const bool has_it = wanted == __uuidof(IUnknown) || wanted == __uuidof(Interface);
    *object = has_it ? static_cast<Interface*>(this) : nullptr;
    if (has_it) AddRef();
    return has_it ? S_OK : E_NOINTERFACE;
  }

  ULONG STDMETHODCALLTYPE AddRef() final { return ++references_; }

  ULONG STDMETHODCALLTYPE Release() final {
    const ULONG left = --references_;
    if (left == 0) delete this;
    return left;
  }

 private:
  std::atomic<ULONG> references_ = 0;
};

}  // namespace surefoot::decoder
