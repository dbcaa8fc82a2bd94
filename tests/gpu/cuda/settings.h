// What machine the stand-in plays, from the variables CUDA_STAND_IN_*:
//
//   CAPABILITY  the cards' compute capabilities, such as 90 or 61,86. Empty is no card. The default is this build's.
//   NAME        the cards' name
//   VERSION     the driver's, such as 12020. The default is that of cuda.h.
//   MEMORY_MIB  what a card states as its memory, of which it gives only ROOM_MIB if that is set
//   LOG         a file that gets a line for each graph, copy and allocation, and one that starts "misuse" for each
//   mistake FAULT       one of
//     error:FUNCTION:CODE[:N]   that function returns the CUresult from its Nth call on
//     crash:FUNCTION[:N]        it crashes the process
//     hang:FUNCTION[:N]         it never returns
//     lost:N, stuck:N           the Nth graph ends in CUDA_ERROR_LAUNCH_FAILED, or never
//     wrong:mma, wrong:dp4a     that instruction is wrong
//     wrong:weights, wrong:count   each load of weights is, or each count at a barrier
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace surefoot::stand_in {

struct Settings {
  std::vector<int> capabilities;
  std::string name;
  int version;
  uint64_t memory;
  uint64_t room;
  std::string log;

  std::string fault;  // The first word, and then the rest.
  std::string subject;
  int code = 0;
  uint64_t from_call = 1;
};

const Settings& settings();

// Of the card whose kernel is running.
struct Chip {
  int capability = 90;
  bool has_wrong_mma = false;
  bool has_wrong_dp4a = false;
  bool has_wrong_weights = false;
  bool has_wrong_count = false;
};

extern Chip chip;

void log(const std::string& line);

}  // namespace surefoot::stand_in
