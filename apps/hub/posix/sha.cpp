#include "hub/sha.h"

#include <openssl/evp.h>

namespace surefoot::hub {
namespace {

EVP_MD_CTX* context_of(const Handle& state) { return static_cast<EVP_MD_CTX*>(state.get()); }

void check_hashing(bool succeeded) {
  if (!succeeded) throw Error("OpenSSL could not compute a hash");
}

}  // namespace

Sha::Sha(Kind kind) : state_(EVP_MD_CTX_new(), [](void* state) { EVP_MD_CTX_free(static_cast<EVP_MD_CTX*>(state)); }) {
  check_hashing(state_ &&
                EVP_DigestInit_ex(context_of(state_), kind == Kind::k1 ? EVP_sha1() : EVP_sha256(), nullptr) == 1);
}

void Sha::add(std::string_view bytes) {
  check_hashing(EVP_DigestUpdate(context_of(state_), bytes.data(), bytes.size()) == 1);
}

std::vector<unsigned char> Sha::finish() {
  std::vector<unsigned char> bytes(EVP_MAX_MD_SIZE);
  unsigned count = 0;
  check_hashing(EVP_DigestFinal_ex(context_of(state_), bytes.data(), &count) == 1);
  bytes.resize(count);
  return bytes;
}

}  // namespace surefoot::hub
