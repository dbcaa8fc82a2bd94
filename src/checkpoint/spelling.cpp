#include "checkpoint/spelling.h"

#include <array>

#include "base/formatted.h"
#include "base/unicode.h"

namespace surefoot {
namespace {

// In GPT-2's alphabet a byte that is a visible character of Latin-1 is that character, and the other 68 take the
// characters from U+0100 on, in order.
struct ByteAlphabet {
  std::array<char32_t, 256> code_of{};
  std::array<int16_t, 256 + 68> byte_of{};  // -1 for a character that stands for no byte.
};

constexpr ByteAlphabet kByteAlphabet = [] {
  ByteAlphabet alphabet;
  alphabet.byte_of.fill(-1);
  char32_t spare = 0x100;
  for (int16_t byte = 0; byte < 256; ++byte) {
    const bool visible = (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
    alphabet.code_of[byte] = visible ? static_cast<char32_t>(byte) : spare++;
    alphabet.byte_of[alphabet.code_of[byte]] = byte;
  }
  return alphabet;
}();

bool append_gpt2_bytes(std::string_view piece, std::string& bytes) {
  for (size_t at = 0; at < piece.size();) {
    // The alphabet's characters are one or two bytes long in UTF-8.
    size_t code = static_cast<uint8_t>(piece[at++]);
    if (code >= 0x80) {
      if (code < 0xc2 || code > 0xdf || at == piece.size() || (piece[at] & 0xc0) != 0x80) return false;
      code = (code & 0x1f) << 6 | (piece[at++] & 0x3f);
    }
    if (code >= kByteAlphabet.byte_of.size() || kByteAlphabet.byte_of[code] < 0) return false;
    bytes += static_cast<char>(kByteAlphabet.byte_of[code]);
  }
  return true;
}

}  // namespace

void append_spelled(Alphabet alphabet, std::string_view text, std::string& piece) {
  for (const char byte : text) {
    if (alphabet == Alphabet::kBytes) {
      append_character(kByteAlphabet.code_of[static_cast<uint8_t>(byte)], piece);
    } else if (byte == ' ') {
      piece += kSpaceMark;
    } else {
      piece += byte;
    }
  }
}

void append_unspelled(Alphabet alphabet, std::string_view piece, std::string& bytes) {
  if (alphabet == Alphabet::kBytes) {
    const size_t start = bytes.size();
    if (!append_gpt2_bytes(piece, bytes)) bytes.replace(start, std::string::npos, piece);
    return;
  }
  for (size_t mark = piece.find(kSpaceMark); mark != std::string_view::npos; mark = piece.find(kSpaceMark)) {
    bytes.append(piece.substr(0, mark)) += ' ';
    piece.remove_prefix(mark + kSpaceMark.size());
  }
  bytes += piece;
}

std::string fallback_piece(uint8_t byte) { return formatted("<0x{:02X}>", byte); }

}  // namespace surefoot
