#version 450

layout(local_size_x = 1) in;
// Both are the same counter. The layer lets two dispatches write one range, so it sees a missing barrier only where
// one of them has declared its binding `readonly`.
layout(binding = 0) readonly buffer Before { uint before; };
layout(binding = 1) buffer After { uint after; };

void main() { after = before + 1; }
