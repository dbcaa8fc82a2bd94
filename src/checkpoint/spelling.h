// How pieces spell the bytes that they stand for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "checkpoint/vocabulary.h"

namespace surefoot {

// Appends `text` as a piece would spell it.
void append_spelled(Alphabet alphabet, std::string_view text, std::string& piece);

// Appends the bytes that `piece` spells. One that is not in the alphabet stands for itself.
void append_unspelled(Alphabet alphabet, std::string_view piece, std::string& bytes);

// The piece that SentencePiece falls back on for a byte, such as "<0x0A>".
std::string fallback_piece(uint8_t byte);

}  // namespace surefoot
