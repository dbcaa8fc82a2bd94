// Comes before each shader. embed_hlsl.cmake makes the shader use it.

cbuffer Bounds : register(b2) {
  uint bytes_of_u1, bytes_of_u2, bytes_of_u3, bytes_of_u4, bytes_of_u5, bytes_of_u6, bytes_of_u7;
  uint always_zero;
};

// A value that no compiler can merge with what follows. HLSL's `precise` would spread to all that led to it, and keep a
// whole matrix product from fusing its multiplies and adds.
float as_written(float value) { return asfloat(asuint(value) | always_zero); }

// A root descriptor is a bare address, so a load past its buffer can cost the device. The shaders make none, but the
// compiler takes loads to be harmless, and makes those of a branch that is not taken. It cannot do so with stores.
#define BINDING(name, slot)                                                         \
  RWByteAddressBuffer name : register(slot);                                        \
  uint name##_Load(uint at) { return name.Load(min(at, bytes_of_##slot - 4u)); }    \
  uint4 name##_Load4(uint at) { return name.Load4(min(at, bytes_of_##slot - 16u)); }

