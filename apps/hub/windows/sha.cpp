#include "hub/sha.h"

#include "hub/windows/system.h"
// It needs windows.h first.
#include <bcrypt.h>

namespace surefoot::hub {
namespace {

void check_hashing(NTSTATUS status) {
  if (status < 0) throw Error("Windows could not compute a hash (status {:#x})", static_cast<uint32_t>(status));
}

Handle open_algorithm(const wchar_t* name) {
  BCRYPT_ALG_HANDLE algorithm = nullptr;
  check_hashing(BCryptOpenAlgorithmProvider(&algorithm, name, nullptr, 0));
  return {algorithm, [](void* opened) { BCryptCloseAlgorithmProvider(opened, 0); }};
}

}  // namespace

Sha::Sha(Kind kind) {
  static const Handle sha1 = open_algorithm(BCRYPT_SHA1_ALGORITHM);
  static const Handle sha256 = open_algorithm(BCRYPT_SHA256_ALGORITHM);
  BCRYPT_HASH_HANDLE hash = nullptr;
  check_hashing(BCryptCreateHash((kind == Kind::k1 ? sha1 : sha256).get(), &hash, nullptr, 0, nullptr, 0, 0));
  state_ = Handle(hash, [](void* created) { BCryptDestroyHash(created); });
}

void Sha::add(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = static_cast<ULONG>(std::min(bytes.size(), size_t{1} << 30));
    check_hashing(BCryptHashData(state_.get(), reinterpret_cast<UCHAR*>(const_cast<char*>(bytes.data())), count, 0));
    bytes.remove_prefix(count);
  }
}

std::vector<unsigned char> Sha::finish() {
  DWORD length = 0;
  ULONG written = 0;
  check_hashing(BCryptGetProperty(state_.get(), BCRYPT_HASH_LENGTH, reinterpret_cast<UCHAR*>(&length), sizeof length,
                                  &written, 0));
  std::vector<unsigned char> bytes(length);
  check_hashing(BCryptFinishHash(state_.get(), bytes.data(), length, 0));
  return bytes;
}

}  // namespace surefoot::hub
